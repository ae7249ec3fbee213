// The engine's part of a takeover: making a server the owner of its store.
#pragma once

#include "tiering/site/site.h"

namespace coldbase::tiering {

// Does nothing on a server that lacks the engine or owns its store. False if this is a plan, and
// the server's HBASE tables cannot be read until it has been carried out.
Result<bool> TakeOverStore(Site& site);

// Has a copy of a server join the shared store as a new server, at its next start.
Status JoinAsNewServer(Site& site);

}  // namespace coldbase::tiering
