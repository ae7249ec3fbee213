#include "tiering/tiered/expire.h"

#include <fmt/core.h>

#include "base/text.h"
#include "tiering/moves/row_filter.h"
#include "tiering/servers/removal_guard.h"
#include "tiering/tiered/expired_copy.h"
#include "tiering/tiered/expiry_guard.h"
#include "tiering/tiered/holds.h"

namespace coldbase::tiering {
namespace {

Status CheckExpiryIsRegular(TieredTable& table, const TablePolicy& policy,
                            const ExpiredRows& expired) {
  CB_TRY(CheckClockBeforeMove(table.servers(), policy));
  const RemovalGuard removal(table.servers(), "keep_cold", *policy.keep_cold);
  if (removal.confirmed()) return {};
  const Result<Time> last = ParseTime(table.records().Get(record_kinds::kExpired, "").subject);
  if (last && *last >= removal.overdue_before() && !removal.clock_is_ahead()) return {};
  const RowSet overdue = expired.rows.And(expired.column.ExpiredAt(removal.overdue_before()));
  CB_ASSIGN(const std::uint64_t found, table.Count(Tier::kBoth, overdue, 1));
  if (found == 0) return {};
  CB_ASSIGN(const std::uint64_t all, table.Count(Tier::kBoth, expired.rows));
  return removal.Refusal("delete " + FormatCount(all, "row"));
}

// A real run counts the rows as it removes them, so only a dry run needs their number beforehand.
Result<std::optional<std::uint64_t>> CountForPlan(TieredTable& table, const RowSet& rows) {
  if (table.servers().execute()) return std::nullopt;
  CB_ASSIGN(const std::uint64_t count, table.Count(Tier::kBoth, rows));
  return count;
}

// Returns the partitions whose period has expired, and which hold no row that must stay.
Result<std::vector<std::string>> ExpiredPartitions(TieredTable& table, const ExpiredRows& expired,
                                                   const Partitions& partitions) {
  std::vector<std::string> names;
  const Time cutoff = partitions.scheme.FromCivil(expired.cutoff);
  for (const Period& period : partitions.scheme.periods()) {
    // A table cannot lose its last partition.
    if (period.end > cutoff || names.size() + 1 == partitions.found.partitions.size()) break;
    if (table.records().Has(record_kinds::kHold, period.name)) continue;
    const RowSet staying{{period.name}, fmt::format("({}) IS NOT TRUE", expired.rows.condition)};
    CB_ASSIGN(const std::uint64_t found, table.Count(Tier::kBoth, staying, 1));
    if (found == 0) names.push_back(period.name);
  }
  return names;
}

}  // namespace

Result<std::optional<ExpiredRows>> ExpiredRows::Of(TieredTable& table, const TablePolicy& policy,
                                                   const Scheme* scheme) {
  if (!policy.keep_cold) return std::nullopt;
  const Time cutoff = StartOfDay(Add(table.servers().now(), *policy.keep_cold * -1));
  if (FieldsOf(cutoff).year < 1) return std::nullopt;
  CB_ASSIGN(const TimeColumn column,
            TimeColumn::Of(table.servers(), table.definition(),
                           scheme != nullptr ? scheme->scale().column() : policy.time_column));
  RowSet rows{.condition = column.ExpiredAt(cutoff)};
  if (scheme == nullptr) {
    CB_ASSIGN(const std::string where,
              CheckCondition(table.session(), table.name().Quoted(), policy.where));
    rows = rows.And(where);
  }
  CB_ASSIGN(const auto unheld, WithoutHeldRows(table, std::move(rows)));
  if (!unheld) return std::nullopt;
  return ExpiredRows{column, cutoff, *unheld};
}

Status ExpireTieredRows(TieredTable& table, const TablePolicy& policy,
                        const Partitions* partitions) {
  Servers& servers = table.servers();
  if (!policy.keep_cold) return {};
  CB_ASSIGN(sql::Partitioning judged, sql::PartitioningOf(servers.hot(), table.name()));
  if (partitions != nullptr) judged = partitions->found;
  ExpiryGuard guard(table, std::move(judged));
  CB_ASSIGN(auto expired,
            ExpiredRows::Of(table, policy, partitions != nullptr ? &partitions->scheme : nullptr));
  if (!expired) return {};
  std::vector<std::string> dropped;
  if (partitions != nullptr) {
    CB_ASSIGN(dropped, ExpiredPartitions(table, *expired, *partitions));
  }
  CB_ASSIGN(const std::uint64_t any, table.Count(Tier::kBoth, expired->rows, 1));
  if (any == 0 && dropped.empty()) return {};

  // The rows that DELETE has to take are those of the partitions that stay.
  std::optional<RowSet> rest = expired->rows;
  if (!dropped.empty()) {
    if (rest->partitions.empty()) {
      for (const sql::Partition& partition : partitions->found.partitions)
        rest->partitions.push_back(partition.name);
    }
    for (const std::string& name : dropped) std::erase(rest->partitions, name);
    if (rest->partitions.empty()) rest.reset();
  }
  if (rest) {
    CB_ASSIGN(const std::uint64_t found, table.Count(Tier::kBoth, *rest, 1));
    if (found == 0) rest.reset();
  }
  CB_TRY(table.records().CheckAllHoldsAreKnown());
  CB_TRY(CheckHeldPartitions(table));
  CB_TRY(CheckExpiryIsRegular(table, policy, *expired));
  if (rest) CB_TRY(CheckTriggers(servers, table.name(), "DELETE"));
  CB_TRY(servers.CheckReadyToDelete());

  const std::string cutoff = ShowTime(expired->cutoff);
  if (servers.execute() && any > 0) {
    CB_TRY(guard.Copy(expired->rows.condition, dropped, rest,
                      NameOfExpiredCopy(table.name(), expired->cutoff)));
  }
  for (const std::string& name : dropped) {
    CB_ASSIGN(const auto planned, CountForPlan(table, {.partitions = {name}}));
    CB_TRY(
        servers.RunMoveStep({"drop_partition", name, "drop the expired partition " + name, planned},
                            [&] { return guard.DropPartition(name); }));
    CB_TRY(table.records().ForgetMoves(name));
  }
  if (rest) {
    CB_ASSIGN(const auto planned, CountForPlan(table, *rest));
    CB_TRY(servers.RunMoveStep({"expire", cutoff, "delete the rows from before " + cutoff, planned},
                               [&] { return guard.Delete(*rest); }));
  }
  TierRecord record = table.records().Get(record_kinds::kExpired, "");
  record.subject = cutoff;
  return table.records().Save(std::move(record));
}

}  // namespace coldbase::tiering
