#include "tiering/due.h"

#include <fmt/core.h>

#include <algorithm>

#include "tiering/moves/row_filter.h"

namespace coldbase::tiering {
namespace {

constexpr int kPeriodsAhead = 3;
constexpr int kEarliestPlausibleYear = 1980;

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

Result<std::vector<Period>> MissingPeriods(const Scheme& scheme, const TablePolicy& policy,
                                           Time now) {
  CB_ASSIGN(const Span length, scheme.length());
  CB_ASSIGN(auto missing,
            scheme.Missing(scheme.FromCivil(now),
                           scheme.FromCivil(now, policy.ahead.value_or(length * kPeriodsAhead))));
  if (!scheme.catch_all()) {
    const Time cutoff = scheme.FromCivil(now, *policy.keep_hot * -1);
    std::erase_if(missing, [&](const Period& period) { return period.end <= cutoff; });
  }
  return missing;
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
  CB_ASSIGN(const sql::Column* column, archived.hot().Require(policy.time_column));
  Time cutoff = Add(archived.servers().now(), *policy.keep_hot * -1);
  if (column->base_type == "date") cutoff = StartOfDay(cutoff);
  CB_ASSIGN(const TimeKey time_key, TimeKeyAt(archived, *column, cutoff));
  return fmt::format("{} AND {} < {}", where, sql::QuoteName(column->name),
                     TimeKeyLiteral(*column, time_key));
}

Result<DueExpiry> DueExpiry::Of(ArchivedTable& archived, const TablePolicy& policy,
                                const std::string& time_column) {
  DueExpiry due;
  if (!policy.keep_cold) return due;
  CB_ASSIGN(const sql::Column* column, archived.hot().Require(time_column));
  due.column = column;
  due.cutoff = StartOfDay(Add(archived.servers().now(), *policy.keep_cold * -1));
  if (FieldsOf(due.cutoff).year < 1) return due;
  CB_ASSIGN(due.time_key, TimeKeyAt(archived, *column, due.cutoff));
  // The lower bound spares values that do not give a real age: a zero date, and an integer so small
  // that it must be in another unit than the column has today.
  TimeKey least = 0;
  if (column->kind == sql::Kind::kInteger) {
    CB_ASSIGN(least,
              TimeKeyAt(archived, *column, TimeOf({.year = kEarliestPlausibleYear}).value_or(0)));
  }
  due.condition =
      fmt::format("{0} < {1} AND {0} > {2}", sql::QuoteName(column->name),
                  TimeKeyLiteral(*column, due.time_key), TimeKeyLiteral(*column, least));
  CB_ASSIGN(due.batches, archived.ledger().Select(fmt::format(
                             "cold_rows > 0 AND (oldest IS NULL OR oldest < {})", due.time_key)));
  // Rows that moved before the time column was added hold only its default, which is not their age.
  std::erase_if(due.batches, [&](const LedgerEntry& batch) {
    const auto names = sql::SplitNames(batch.columns, ',').value_or(std::vector<std::string>());
    const bool ageless = std::ranges::count(names, column->name) == 0;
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
