// Server bug: crash recovery without a binary log rolls back transactions that had committed.
//
// Server:    Without a binary log, MariaDB records in tc.log which prepared transactions are to
//            commit. After a crash it reads that list, and then rolls all of them back, even a
//            transaction that has already committed in another engine.
// Versions:  10.11 and 11.8.
// Source:    TC_LOG_MMAP::recover in sql/log.cc calls ha_recover, but not ha_recover_complete.
// Remedy:    Read tc.log first, and commit its transactions in every engine.
// Tested by: tests/sql/test_two_phase.py
#pragma once

namespace coldbase::mariadb {

// Call while the server starts, after all engines are up and before the server's own recovery. Only
// the first call does anything.
void CommitTransactionsInTcLog();

}  // namespace coldbase::mariadb
