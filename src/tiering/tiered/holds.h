// Restoring rows of a tiered table, and the holds that keep them hot until they are released.
#pragma once

#include <optional>
#include <string>

#include "tiering/tiered/tiered_table.h"

namespace coldbase::tiering {

// Exactly one of `partition` and `condition` is set.
Status RestoreTieredRows(TieredTable& table, const std::string& partition,
                         const std::string& condition);
// Ends the holds that were made with this partition or condition. With neither, it ends them all.
Status ReleaseTieredRows(TieredTable& table, const std::string& partition,
                         const std::string& condition);

// Returns those of the rows that no restore holds, or nullopt if their partitions are all held.
Result<std::optional<RowSet>> WithoutHeldRows(TieredTable& table, RowSet rows);

}  // namespace coldbase::tiering
