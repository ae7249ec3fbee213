// The engine's part of a takeover: making a server the owner of its store.
#pragma once

#include "tiering/servers/servers.h"

namespace coldbase::tiering {

// Does nothing on a server that lacks the engine or already owns its store. Returns false if this
// is a dry run and the server's HBASE tables cannot be read until the takeover is executed.
Result<bool> TakeOverStore(Servers& servers);

// Makes a copy of a server join the shared store as a new server, from its next start.
Status JoinAsNewServer(Servers& servers);

}  // namespace coldbase::tiering
