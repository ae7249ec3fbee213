// A checkpoint is the catalog as of some journal entry, stored in blocks. It lets a server start
// without the entries that it covers, and so lets the ring overwrite them.
//
// Its first part is an image of the whole catalog. Each later part is a batch of the entries that
// followed. Any server writes a checkpoint, without a lock, in these steps:
//
//  1. Read the root, which lists the current parts.
//  2. Write one new part under a random id. It is a batch, unless the batches would then be larger
//     than the image or too many; in that case it is a new image that replaces all parts. So the
//     cost of checkpoints follows the amount of change, and not the size of the catalog. A drop
//     that leaves most of the image dead also leads to a new image.
//  3. Publish the part by a conditional write of the root, which fails if the root has changed
//     since step 1. This takes no journal entry, so a full ring can always be freed.
//  4. Delete the parts that the new root does not list, or the new part if step 3 lost the race.
//
// A crash leaves the old checkpoint or the new one, and perhaps parts that no root lists. The sweep
// for orphans deletes those. It can tell them from a part that is about to be published, because
// each part's key holds the generation of the root that its writer read in step 1.
//
// A reader may find that step 4 has deleted a part that it needs. It then reads the root again.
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
// which may differ from the catalog's if another server wrote a checkpoint at the same time.
Result<std::uint64_t> WriteCheckpoint(store::Store& store, const Settings& settings,
                                      const Ring& ring, const Catalog& catalog);

// Replaces the checkpoint of `root` by an image of `catalog`, without reading the old parts.
// Returns false if the root has changed meanwhile.
Result<bool> ReplaceCheckpoint(store::Store& store, const Settings& settings, const Root& root,
                               const Catalog& catalog);

}  // namespace coldbase::db
