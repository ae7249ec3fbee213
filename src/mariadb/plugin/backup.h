#pragma once

#include "mariadb/server.h"

namespace coldbase::mariadb {

// Sets the handlerton's entry points for BACKUP STAGE START and END, which mariadb-backup runs.
void InstallBackupHooks(handlerton& hton);

}  // namespace coldbase::mariadb
