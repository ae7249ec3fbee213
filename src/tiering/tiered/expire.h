// Deleting the rows of a tiered table that are past `keep_cold`.
//
// This changes what the table holds, so it is in the binary log. A replica may have other rows cold
// than its primary, so only a row's values decide whether it expires, and never its tier.
#pragma once

#include <optional>

#include "tiering/archived_table/partitioning.h"
#include "tiering/archived_table/time_column.h"
#include "tiering/tiered/tiered_table.h"

namespace coldbase::tiering {

struct ExpiredRows {
  // Returns nullopt if no row can have expired. `scheme` is null for a policy with `where`.
  static Result<std::optional<ExpiredRows>> Of(TieredTable& table, const TablePolicy& policy,
                                               const Scheme* scheme);

  TimeColumn column;
  Time cutoff = 0;
  RowSet rows;  // It leaves out the rows that a restore holds.
};

// Drops the partitions that hold only expired rows, and deletes the other expired rows. The store
// keeps a copy of both for `coldbase undrop`. `partitions` is null for a policy with `where`.
Status ExpireTieredRows(TieredTable& table, const TablePolicy& policy,
                        const Partitions* partitions);

}  // namespace coldbase::tiering
