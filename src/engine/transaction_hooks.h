#pragma once

#include "engine/server.h"

namespace coldbase::engine {

// Sets the handlerton's entry points for commit, rollback, savepoints and snapshots.
void InstallTransactionHooks(handlerton& hton);

}  // namespace coldbase::engine
