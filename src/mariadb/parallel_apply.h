// Parallel replication commits in the primary's order. A transaction that waits for the lock of a
// later one would wait for ever, so the server must hear of it, and rolls the later one back.
#pragma once

#include "db/txn/lock_table.h"
#include "mariadb/server.h"

namespace coldbase::mariadb {

// These do nothing but for a replication thread. The second must come before the thread ends.
void ReportWaits(THD* thd, db::LockWait& wait);
void StopReportingWaits(THD* thd);

}  // namespace coldbase::mariadb
