// Creating, renaming and dropping tables, which the server names by their paths.
#pragma once

#include "base/result.h"
#include "engine/server.h"

namespace coldbase::engine {

Status CreateTable(THD* thd, const char* path, const TABLE& table, const HA_CREATE_INFO& info);
Status RenameTable(THD* thd, const char* from_path, const char* to_path);
// False if the engine has no such table.
Result<bool> DropTable(THD* thd, const char* path);

}  // namespace coldbase::engine
