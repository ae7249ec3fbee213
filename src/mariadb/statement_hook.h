// A look at each replicated statement, between its parsing and its execution.
#pragma once

#include "base/result.h"
#include "mariadb/server.h"

namespace coldbase::mariadb {

// From now on, replication threads call `examine`. It may change the parsed statement, and if it
// raises an error the statement does not run. Call once, before replication starts.
void HookReplicatedStatements(void (*examine)(THD*));

// Has the server parse a statement, and fails unless the hook sees it and can stop it.
Status TestStatementHook();

// Whether the thread is running a replicated statement that the hook has not seen.
bool IsUnexaminedStatement(const THD* thd);

}  // namespace coldbase::mariadb
