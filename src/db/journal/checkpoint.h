// Checkpoints let the ring's slots be used again. Writing one takes no journal entry, so a full
// ring can always be freed.
#pragma once

#include <cstdint>

#include "base/result.h"
#include "db/catalog/catalog.h"
#include "db/journal/ring.h"
#include "db/settings.h"
#include "store/store.h"

namespace coldbase::db {

// The state that the store's checkpoint describes.
Result<Catalog> LoadCheckpoint(store::Store& store, const Settings& settings);

// Tries to move the checkpoint up to `catalog`. Returns the last entry that it covers afterwards,
// which may be another one if some other server was at it too.
Result<std::uint64_t> WriteCheckpoint(store::Store& store, const Settings& settings,
                                      const Ring& ring, const Catalog& catalog);

}  // namespace coldbase::db
