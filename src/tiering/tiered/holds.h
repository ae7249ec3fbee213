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
// Like ReleaseTieredRows, for a name that no tiered table has, as after DROP TABLE or `coldbase
// untier`. Returns false if that name has no hold, apart from those of other tables.
Result<bool> ReleaseOwnerlessHolds(Servers& servers, const sql::TableName& name,
                                   const std::string& partition, const std::string& condition);
// Gives the table the holds that were made under the name `from`, and whose owner is unknown.
Status RelinkHolds(TieredTable& table, const sql::TableName& from);

// Refuses if a held partition has been removed or changed so that its rows may be elsewhere now.
// WithoutHeldRows cannot find such rows.
Status CheckHeldPartitions(TieredTable& table);
// Returns those of the rows that no restore holds, or nullopt if their partitions are all held.
Result<std::optional<RowSet>> WithoutHeldRows(TieredTable& table, RowSet rows);

}  // namespace coldbase::tiering
