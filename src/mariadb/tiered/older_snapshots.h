// Waiting for other sessions' snapshots.
#pragma once

#include "base/result.h"
#include "mariadb/server.h"

namespace coldbase::mariadb {

// Waits until each REPEATABLE READ transaction that has begun so far has ended. Fails with
// kLockTimeout after the session's lock_wait_timeout.
Status AwaitOlderSnapshots(THD* thd);

}  // namespace coldbase::mariadb
