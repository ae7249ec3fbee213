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

// A move by a condition shrinks no file. This adds its space to that of the earlier ones.
Status RecordReusableSpace(TieredTable& table, std::uint64_t bytes);
// Estimates the space that moved rows have left in files that have not been rebuilt since.
Result<std::uint64_t> ReusableSpace(TieredTable& table);

}  // namespace coldbase::tiering
