#include "tiering/due.h"

#include <fmt/core.h>

#include <algorithm>

#include "tiering/moves/row_filter.h"
#include "tiering/servers/tier_status.h"

namespace coldbase::tiering {
namespace {

Result<bool> IsHeld(ArchivedTable& archived, const Partitions& partitions,
                    std::span<const LedgerEntry> holds, const Period& period) {
  const sql::Partition* partition = partitions.Find(period.name);
  if (partition == nullptr) return false;
  for (const LedgerEntry& hold : holds) {
    if (hold.kind != kinds::kRestorePartition) continue;
    // If a restore could not recreate the partition, its rows are in the partition that covers
    // their values now.
    const sql::Partition* home = partitions.Find(hold.partition);
    const auto restored = partitions.scheme.Read(hold.partition, hold.bound);
    if (home == nullptr && restored) home = partitions.Holding(*restored);
    if (home == partition) return true;
  }
  const std::string rows = HeldRows(holds);
  if (rows.empty()) return false;
  Result<bool> found = archived.servers().reader().HasRows(
      fmt::format("SELECT 1 FROM {} WHERE {}", PartitionSource(archived, period.name), rows));
  if (!found) return WithContext("a restore's condition fails, so release it", found.error());
  return found;
}

}  // namespace

Result<TablePolicy> FitToTable(Servers& servers, TablePolicy policy) {
  if (policy.names_periods) return policy;
  if (!policy.tiered) {
    CB_ASSIGN(policy.tiered, IsTiered(servers.hot(), policy.name));
  }
  if (!policy.where.empty() || policy.time_column.empty()) return policy;
  CB_ASSIGN(const sql::Table table, sql::Describe(servers.hot(), policy.name));
  CB_ASSIGN(const sql::Column* column, table.Require(policy.time_column));
  CB_ASSIGN(const sql::Partitioning found, sql::PartitioningOf(servers.hot(), policy.name));
  if (!found.method.starts_with("RANGE") && !found.method.starts_with("LIST")) {
    if (policy.ahead || policy.period)
      return Refuse("the table has no partitions by time; leave out `ahead` and `period`");
    policy.where = kAnyRow;
    return policy;
  }
  CB_ASSIGN(const Partitions partitions, Partitions::Of(servers, table, policy.period));
  if (partitions.scheme.scale().column() == column->name) return policy;
  return Refuse(
      fmt::format("the table is partitioned by {}; leave out `time_column`, or give `where` to "
                  "move single rows",
                  sql::QuoteName(partitions.scheme.scale().column())));
}

Result<DuePartitions> DuePartitions::Of(ArchivedTable& archived, const Partitions& partitions,
                                        const TablePolicy& policy) {
  const Scheme& scheme = partitions.scheme;
  const Time now = archived.servers().now();
  const Time cutoff = scheme.FromCivil(now, *policy.keep_hot * -1);
  DuePartitions due;
  CB_ASSIGN(due.missing, MissingPeriods(scheme, policy, now));
  CB_ASSIGN(const auto holds, archived.ledger().Holds());
  for (const auto* periods : {&scheme.periods(), &std::as_const(due.missing)}) {
    for (const Period& period : *periods) {
      if (period.end > cutoff) continue;
      CB_ASSIGN(const bool held, IsHeld(archived, partitions, holds, period));
      (held ? due.held : due.expired).push_back(period);
    }
  }
  return due;
}

Result<std::string> DueRowsCondition(ArchivedTable& archived, const TablePolicy& policy) {
  if (!policy.keep_hot) return policy.where;
  CB_ASSIGN(const std::string where, CheckCondition(archived.servers().reader(),
                                                    archived.names().hot.Quoted(), policy.where));
  CB_ASSIGN(const TimeColumn column, TimeColumn::Of(archived, policy.time_column));
  return fmt::format("{} AND {}", where, column.OlderThan(*policy.keep_hot));
}

Result<DueExpiry> DueExpiry::Of(ArchivedTable& archived, const TablePolicy& policy,
                                const std::string& time_column) {
  DueExpiry due;
  if (!policy.keep_cold) return due;
  CB_ASSIGN(due.column, TimeColumn::Of(archived, time_column));
  due.cutoff = StartOfDay(Add(archived.servers().now(), *policy.keep_cold * -1));
  if (FieldsOf(due.cutoff).year < 1) return due;
  due.time_key = due.column->KeyAt(due.cutoff);
  due.condition = due.column->ExpiredAt(due.cutoff);
  CB_ASSIGN(due.batches, archived.ledger().Select(fmt::format(
                             "cold_rows > 0 AND (oldest IS NULL OR oldest < {})", due.time_key)));
  // Rows that moved before the time column was added hold only its default, which is not their age.
  std::erase_if(due.batches, [&](const LedgerEntry& batch) {
    const auto names = sql::SplitNames(batch.columns, ',').value_or(std::vector<std::string>());
    const bool ageless = std::ranges::count(names, due.column->name()) == 0;
    if (ageless) due.ageless_rows += batch.cold.rows;
    return ageless;
  });
  return due;
}

Result<std::vector<PeriodTable>> PeriodTablesOf(Servers& servers, const TablePolicy& policy) {
  const NamePattern pattern(policy.name.table);
  CB_ASSIGN(const auto records,
            servers.hot().Query("SHOW FULL TABLES FROM " + sql::QuoteName(policy.name.database)));
  const auto past = [&](Time end, const std::optional<Span>& age) {
    return age && end <= Add(servers.now(), *age * -1);
  };
  std::vector<PeriodTable> tables;
  for (const sql::Record& record : records) {
    const std::optional<Time> start = pattern.Match(record.Text(0));
    if (!start || record.Text(1) == "VIEW") continue;
    const Time end = Add(*start, *pattern.Period());
    tables.push_back({{policy.name.database, record.Text(0)},
                      *start,
                      end,
                      past(end, policy.keep_hot),
                      past(end, policy.keep_cold)});
  }
  if (tables.empty()) {
    return Fail(ErrorCode::kNoSuchTable,
                "no table has a name of this form; correct `name` in the policy");
  }
  std::ranges::sort(tables, {}, &PeriodTable::start);
  return tables;
}

}  // namespace coldbase::tiering
