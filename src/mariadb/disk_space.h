// Disk space that is set aside before DDL starts. Halfway through a statement, neither MariaDB nor
// the engine could recover from a write that fails for want of it.
#pragma once

#include "base/result.h"
#include "mariadb/engine.h"
#include "mariadb/server.h"

namespace coldbase::mariadb {

// Reserves enough for most statements, so that they can run once the disk is full. Call it after
// the server's DDL recovery, which starts a new DDL log. A failure is only logged.
void ReserveDiskSpace(const Engine& engine);

// Reserves what the statement needs to replace this table, or the partitions that it changes.
Status ReserveDiskSpaceFor(const TABLE& table);

// Refuses a commit that would use the space which the embedded store keeps for DDL.
Status CheckRoomForRows(const Engine& engine);

}  // namespace coldbase::mariadb
