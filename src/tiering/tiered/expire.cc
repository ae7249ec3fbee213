#include "tiering/tiered/expire.h"

#include <fmt/core.h>

#include "base/text.h"
#include "tiering/archived_table/names.h"
#include "tiering/archived_table/set_aside.h"
#include "tiering/moves/partitions.h"
#include "tiering/moves/row_filter.h"
#include "tiering/servers/partition_ddl.h"
#include "tiering/servers/removal_guard.h"
#include "tiering/tiered/batches.h"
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

Status KeepCopyOf(TieredTable& table, const ExpiredRows& expired) {
  const Fields day = FieldsOf(expired.cutoff);
  const sql::TableName copy =
      ArchiveNames(table.name()).RetentionTable((day.year * 100 + day.month) * 100 + day.day);
  return CopySnapshotForRetention(
      table.local(), table.session(), table.definition(),
      fmt::format("{} WHERE {}", table.Source(expired.rows), expired.rows.condition), copy);
}

// A row that the application has written since ExpiredPartitions looked may be one that must stay.
// Such a row is hot, so a partition with hot rows is not dropped.
Result<std::uint64_t> DropExpiredPartition(TieredTable& table, const std::string& partition) {
  Servers& servers = table.servers();
  CB_ASSIGN(const std::uint64_t count, table.Count(Tier::kBoth, {.partitions = {partition}}));
  bool has_hot_rows = false;
  const auto drop = [&](PartitionDdl& ddl, Deadline /*end*/) -> Status {
    CB_ASSIGN(has_hot_rows, HasRows(servers.hot(), table.name(), partition));
    if (has_hot_rows) return {};
    CB_TRY(PinAutoIncrement(servers.hot(), table.name()));
    return ddl.Alter("DROP PARTITION " + sql::QuoteName(partition));
  };
  CB_TRY(table.CheckStillHasName());
  CB_TRY(PartitionDdl::WithLock(servers, {table.name()}, drop));
  if (has_hot_rows) {
    return Fail(ErrorCode::kConflict, "the application has just written to it; run again");
  }
  return count;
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
  std::uint64_t deletes = 0;
  if (rest) {
    CB_ASSIGN(deletes, table.Count(Tier::kBoth, *rest, 1));
  }
  CB_TRY(table.records().CheckAllHoldsAreKnown());
  CB_TRY(CheckExpiryIsRegular(table, policy, *expired));
  if (deletes > 0) CB_TRY(CheckTriggers(servers, table.name(), "DELETE"));
  CB_TRY(servers.CheckReadyToDelete());

  const std::string cutoff = ShowTime(expired->cutoff);
  if (servers.execute() && any > 0) CB_TRY(KeepCopyOf(table, *expired));
  for (const std::string& name : dropped) {
    CB_ASSIGN(const auto planned, CountForPlan(table, {.partitions = {name}}));
    CB_TRY(
        servers.RunMoveStep({"drop_partition", name, "drop the expired partition " + name, planned},
                            [&] { return DropExpiredPartition(table, name); }));
    CB_TRY(table.records().ForgetMoves(name));
  }
  if (rest && deletes > 0) {
    CB_ASSIGN(const auto planned, CountForPlan(table, *rest));
    CB_TRY(servers.RunMoveStep({"expire", cutoff, "delete the rows from before " + cutoff, planned},
                               [&] { return DeleteRows(table, *rest); }));
  }
  TierRecord record = table.records().Get(record_kinds::kExpired, "");
  record.subject = cutoff;
  return table.records().Save(std::move(record));
}

}  // namespace coldbase::tiering
