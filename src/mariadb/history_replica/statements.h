// A history replica (hbase_history=ON) keeps the rows and tables that its primary removes. These
// are called kept rows and kept tables. This file filters the primary's statements: each one is
// run, is rewritten and run, is skipped, or stops replication. docs/history.md has the list, and
// rows.h does the same for row events.
#pragma once

#include "base/result.h"

namespace coldbase::mariadb {

// Call once, as the server starts. If this fails the engine must not start, because unfiltered
// replication would remove kept rows.
Status StartHistoryFilter();

}  // namespace coldbase::mariadb
