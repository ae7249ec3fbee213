#include "tiering/tiered/due_rows.h"

#include <algorithm>

#include "tiering/archived_table/time_column.h"
#include "tiering/tiered/holds.h"

namespace coldbase::tiering {
namespace {

// A full count of a large partition is too slow for monitoring.
constexpr std::uint64_t kMaxCountedHotRows = 100'000;

}  // namespace

Result<std::vector<OldPeriod>> OldPeriods(TieredTable& table, const Scheme& scheme,
                                          const TablePolicy& policy) {
  const Time cutoff = scheme.FromCivil(table.servers().now(), *policy.keep_hot * -1);
  std::vector<OldPeriod> periods;
  for (const Period& period : scheme.periods()) {
    if (period.end > cutoff) break;
    OldPeriod& old = periods.emplace_back(OldPeriod{period});
    CB_ASSIGN(old.rows, WithoutHeldRows(table, {.partitions = {period.name}}));
    if (!old.rows) continue;
    CB_ASSIGN(old.hot_rows, table.Count(Tier::kHot, *old.rows, kMaxCountedHotRows));
    if (old.hot_rows == kMaxCountedHotRows) old.hot_rows = std::max(old.hot_rows, period.size.rows);
    old.retired = old.hot_rows == 0 || table.records().Has(record_kinds::kMoved, period.name);
  }
  return periods;
}

Result<std::optional<RowSet>> DueRows(TieredTable& table, const TablePolicy& policy) {
  RowSet rows;
  CB_ASSIGN(rows.condition, CheckCondition(table.session(), table.name().Quoted(), policy.where));
  if (policy.keep_hot) {
    CB_ASSIGN(const TimeColumn column,
              TimeColumn::Of(table.servers(), table.definition(), policy.time_column));
    rows = rows.And(column.OlderThan(*policy.keep_hot));
  }
  return WithoutHeldRows(table, std::move(rows));
}

}  // namespace coldbase::tiering
