// Renaming and dropping tables, which the server names by their paths.
#pragma once

#include "base/result.h"
#include "mariadb/server.h"

namespace coldbase::mariadb {

// False if the server is taking back a rename that never happened. It must hear no error about
// that, or it would not take back the earlier ones.
Result<bool> RenameTable(THD* thd, const char* from_path, const char* to_path);
// False if the engine has no such table.
Result<bool> DropTable(THD* thd, const char* path);

}  // namespace coldbase::mariadb
