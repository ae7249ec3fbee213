// Unsupported interface: a callback for each replicated statement, between parsing and execution.
//
// Server:    No plugin interface sees a parsed statement before it runs. But the server tells its
//            instrumentation (the performance schema) which kind of statement it has just parsed,
//            provided that the instrumentation has asked to follow that statement.
// Versions:  10.11 and 11.8.
// Source:    Query_log_event::do_apply_event in sql/log_event_server.cc, and mysql_parse in
//            sql/sql_parse.cc.
// Remedy:    Wrap the instrumentation's table of functions, and ask to follow every replicated
//            statement. The callback may rewrite the parse tree, as a history replica does.
// Tested by: tests/sql/history/test_history_hook.py
#pragma once

#include "base/result.h"
#include "mariadb/server.h"

namespace coldbase::mariadb {

// Makes replication threads call `examine` for each statement. If the callback raises an error, the
// statement does not run. Call this once, before replication starts.
void HookReplicatedStatements(void (*examine)(THD*));

// For the callback. The replica goes on with the next event.
void SkipStatement(THD* thd);
// With binlog_alter_two_phase, the primary logs an ALTER twice: when it starts and when it commits.
// If the first event is skipped, the second runs the statement.
bool StartsTwoPhaseAlter(const THD& thd);

// Makes the server parse a harmless statement, and fails unless the hook sees it and can stop it.
Status TestStatementHook();

// Whether the thread is running a replicated statement that the hook has not seen.
bool IsUnexaminedStatement(const THD* thd);

}  // namespace coldbase::mariadb
