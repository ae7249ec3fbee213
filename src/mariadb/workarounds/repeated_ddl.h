// Server bug: a replica runs a DDL statement twice after a crash.
//
// Server:    A replica records the GTID of a DDL statement only after it has run the statement.
// After
//            a crash between the two it runs the statement again, and a second RENAME TABLE could
//            swap two tables back.
// Versions:  10.11 and 11.8.
// Source:    Relay_log_info::stmt_done in sql/rpl_rli.cc.
// Remedy:    Before the statement runs, write it to a file with the definitions of its tables. If
// the
//            same statement arrives again and a definition differs, it has run.
// Tested by: tests/sql/history/test_history_faults.py
#pragma once

#include <span>
#include <string>

#include "base/result.h"
#include "mariadb/server.h"

namespace coldbase::mariadb {

// `definitions` has the current .frm file of each table that the statement names, in a fixed order,
// or an empty string where there is no such table. Every change gives an .frm file a new version
// id.
Result<bool> WasApplied(THD* thd, std::span<const std::string> definitions);

// Call just before the statement runs.
Status RecordAttempt(THD* thd, std::span<const std::string> definitions);

}  // namespace coldbase::mariadb
