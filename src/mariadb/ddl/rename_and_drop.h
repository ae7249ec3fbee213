// The handler's rename and drop. The server calls them with paths, once for each partition, both
// for a user's RENAME or DROP and as steps of larger statements.
#pragma once

#include "base/result.h"
#include "mariadb/engine.h"
#include "mariadb/server.h"

namespace coldbase::mariadb {

// Returns false if the server is taking back a rename that never happened. It must get no error for
// that, or it would not take back the statement's earlier renames.
Result<bool> RenameTable(Engine& engine, THD* thd, const char* from_path, const char* to_path);
// Returns false if the engine has no such table.
Result<bool> DropTable(Engine& engine, THD* thd, const char* path);

}  // namespace coldbase::mariadb
