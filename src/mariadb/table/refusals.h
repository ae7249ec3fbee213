#pragma once

#include "base/result.h"
#include "mariadb/server.h"

namespace coldbase::mariadb {

// kUnsupported, by name, for whatever a new table asks for that the server would let the engine
// ignore.
Status RefuseUnsupported(const TABLE& table, const HA_CREATE_INFO& info);

// Refuses a system-versioned table that this server would find empty, unless the statement checks
// or converts it.
Status RefuseOtherRowEnd(const THD& thd, const TABLE_SHARE& share);

// Fails unless the user has the FILE privilege, and then raises the server's own error too.
Status NeedFilePrivilege(THD* thd, const char* what);

}  // namespace coldbase::mariadb
