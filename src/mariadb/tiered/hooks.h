// What happens when the server makes a handler for an InnoDB table, drops one, or replicates DDL.
#pragma once

#include "mariadb/engine.h"

namespace coldbase::mariadb {

// These two are as in workarounds/innodb_hooks.h.
handler* WrapIfTiered(Engine& engine, handler* own, TABLE_SHARE& share, MEM_ROOT* memory);
int DropWithColdPart(Engine& engine, handlerton* owner, const char* path,
                     int (*drop)(handlerton*, const char*));

// With binlog_alter_two_phase, a parallel replica starts an ALTER early, and then waits for its
// commit event. The primary may have logged writes between the two, which would wait for ever for a
// copy of a tiered table. So this skips the first event, and the second then runs the statement.
void SkipStartOfTieredAlter(THD* thd);

}  // namespace coldbase::mariadb
