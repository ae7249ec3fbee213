// A look at each replicated statement, between its parsing and its execution.
#pragma once

#include "engine/server.h"

namespace coldbase::engine {

// From now on, replication threads call `examine`. It may change the parsed statement, and if it
// raises an error the statement does not run. Call once, before replication starts.
void HookReplicatedStatements(void (*examine)(THD*));

}  // namespace coldbase::engine
