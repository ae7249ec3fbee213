#pragma once

#include "mariadb/server.h"

namespace coldbase::mariadb {

// Sets the handlerton's entry points for commit in one phase or two, rollback, recovery, savepoints
// and snapshots.
void InstallTransactionHooks(handlerton& hton);

}  // namespace coldbase::mariadb
