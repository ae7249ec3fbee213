#pragma once

#include "mariadb/server.h"

namespace coldbase::mariadb {

// Whether KILL, max_statement_time or a shutdown has told the thread's statement to stop. The
// server also sets `killed` for LIMIT ROWS EXAMINED and for bad data, which are not for an engine
// to report.
inline bool IsKilled(THD& thd) { return thd.killed != NOT_KILLED && thd.killed_errno() != 0; }

}  // namespace coldbase::mariadb
