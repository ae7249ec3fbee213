// Unsupported interface: getting the engine's files into a backup made by mariadb-backup.
//
// Server:    mariadb-backup copies only files whose names it knows, and an engine cannot add to
// that
//            list. But it follows symbolic links.
// Versions:  10.11 and 11.8.
// Source:    The lists of names in extra/mariabackup/backup_copy.cc.
// Remedy:    While a backup runs, each of the engine's files has a link with a known name. In the
//            backup, and so in a restored data directory, those names are regular files, which the
//            engine moves into place as it starts. A link that a crash has left on the original
//            server is still a link, so it is never taken for a restored file.
// Tested by: tests/sql/test_mariadb_backup.py
#pragma once

#include "base/deadline.h"
#include "base/result.h"

namespace coldbase::mariadb {

// Makes the links, and keeps the embedded store's main file unchanged until RemoveBackupLinks.
Status MakeBackupLinks(Deadline deadline);

// Call at the end of a backup. Fails if the links did not cover every file from start to end.
Status CheckBackupLinks();

Status RemoveBackupLinks();

// Must run before any of the engine's files is opened. It can be repeated after a crash.
Status RestoreBackupFiles();

}  // namespace coldbase::mariadb
