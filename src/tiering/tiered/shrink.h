// Giving back the disk space of partitions whose rows have become cold.
//
// A move deletes InnoDB rows, which does not make a file smaller. Rebuilding the emptied partition
// does, and leaves its cold rows alone.
#pragma once

#include "tiering/tiered/tiered_table.h"

namespace coldbase::tiering {

// Rebuilds the partitions that have a record_kinds::kShrink. One that cannot be rebuilt without
// disturbing the application keeps its record, for the next run.
Status ShrinkPartitions(TieredTable& table);

}  // namespace coldbase::tiering
