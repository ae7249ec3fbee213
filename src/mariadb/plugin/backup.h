// Gets the engine's local files, and the embedded store, into what mariadb-backup copies.
//
// mariadb-backup copies only files whose names it knows, and it follows symbolic links. So while a
// backup runs, each of the engine's files has a link with such a name. In the backup, and so in a
// restored data directory, those names are regular files, which the engine moves into place as it
// starts. A link that a crash has left on the original is still a link, and is never taken for one.
#pragma once

#include "base/result.h"
#include "mariadb/server.h"

namespace coldbase::mariadb {

void InstallBackupHooks(handlerton& hton);

// Must run before any of the engine's files is opened. It can be repeated after a crash.
Status RestoreBackupFiles();

}  // namespace coldbase::mariadb
