// What an engine must do for parallel replication beyond the handler interface.
#pragma once

#include "db/txn/lock_table.h"
#include "mariadb/server.h"

namespace coldbase::mariadb {

// Server:    Parallel replication commits in the primary's order, so a transaction that waits for a
//            row lock of a later transaction would wait for ever. The server rolls the later one
//            back if an engine reports the wait, through a function that no header declares.
// Versions:  10.11 and 11.8.
// Source:    thd_rpl_deadlock_check in sql/sql_class.cc.
// Remedy:    Declare that function here, and call it for each wait.
// Tested by: tests/sql/history/test_history_faults.py
//
// Both functions do nothing unless `thd` is a replication thread. StopReportingWaits must be called
// before the thread ends.
void ReportWaits(THD* thd, db::LockWait& wait);
void StopReportingWaits(THD* thd);

// Server:    A worker that retries a transaction after a temporary error does not check for STOP
//            SLAVE, so STOP SLAVE would hang for as long as the store is unreachable.
// Versions:  10.11 and 11.8.
// Source:    retry_event_group in sql/rpl_parallel.cc.
// Remedy:    While this returns true, report an outage under an error number that is not retried.
// Tested by: tests/sql/history/test_history_faults.py
bool ReplicationIsStopping(const THD* thd);

}  // namespace coldbase::mariadb
