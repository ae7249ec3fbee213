// Working out which hot rows of a tiered table a policy wants moved now.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "tiering/archived_table/partitioning.h"
#include "tiering/tiered/tiered_table.h"

namespace coldbase::tiering {

// A period that is past `keep_hot`.
struct OldPeriod {
  Period period;
  std::optional<RowSet> rows;  // Those that no restore holds. Unset if the partition is held.
  std::uint64_t hot_rows = 0;  // How many of them are hot. A large number is an estimate.
  // Its rows have moved, so any hot rows have arrived late or were changed by the application.
  bool retired = false;
};

Result<std::vector<OldPeriod>> OldPeriods(TieredTable& table, const Scheme& scheme,
                                          const TablePolicy& policy);

// For a policy with `where`. Returns the rows that meet it, are past its `keep_hot` and are not
// held, or nullopt if there can be none.
Result<std::optional<RowSet>> DueRows(TieredTable& table, const TablePolicy& policy);

}  // namespace coldbase::tiering
