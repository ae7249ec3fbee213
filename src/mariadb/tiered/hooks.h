// What happens when the server makes a handler for an InnoDB table, or drops one.
#pragma once

#include "mariadb/engine.h"

namespace coldbase::mariadb {

// These two are as in workarounds/innodb_hooks.h.
handler* WrapIfTiered(Engine& engine, handler* own, TABLE_SHARE& share, MEM_ROOT* memory);
int DropWithColdPart(Engine& engine, handlerton* owner, const char* path,
                     int (*drop)(handlerton*, const char*));

}  // namespace coldbase::mariadb
