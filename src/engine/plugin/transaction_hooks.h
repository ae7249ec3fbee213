#pragma once

#include "engine/server.h"

namespace coldbase::engine {

// Sets the handlerton's entry points for commit in one phase or two, rollback, recovery, savepoints
// and snapshots.
void InstallTransactionHooks(handlerton& hton);

}  // namespace coldbase::engine
