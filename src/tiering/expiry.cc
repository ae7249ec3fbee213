#include "tiering/expiry.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "tiering/moves/cold_removal.h"
#include "tiering/moves/row_filter.h"
#include "tiering/moves/whole_table.h"
#include "tiering/servers/removal_guard.h"

namespace coldbase::tiering {
namespace {

// A row can come to meet a policy's `where` at any age, so a few overdue rows are normal.
constexpr std::int64_t kMaxOverduePercent = 10;

bool Purges(ArchivedTable& archived, const TablePolicy& policy) {
  return archived.servers().options().cold_is_replica && policy.keep_hot;
}

RemovalGuard PurgeGuardOf(ArchivedTable& archived, const TablePolicy& policy) {
  return {archived.servers(), "keep_hot", *policy.keep_hot};
}

constexpr std::string_view kPurge = "purge the primary of the rows";

// Returns the cutoff of the latest expiry, or zero if there was none. If rows were reinstated after
// that expiry, it may have been a mistake. Zero is then returned too, so that repeating it needs
// confirmation.
Result<TimeKey> LastCutoff(ArchivedTable& archived) {
  const Ledger ledger = archived.ledger();
  CB_ASSIGN(const std::int64_t last,
            ledger.Total("MAX(entry)",
                         fmt::format("state = 'done' AND (kind = 'expire' OR subject LIKE '{}%')",
                                     kReinstated)));
  return ledger.Total("MAX(newest)", fmt::format("entry = {} AND kind = 'expire'", last));
}

}  // namespace

Status CheckExpiry(ArchivedTable& archived, const TablePolicy& policy, const DueExpiry& due) {
  if (due.batches.empty() || !archived.has_cold()) return {};
  const RemovalGuard removal(archived.servers(), "keep_cold", *policy.keep_cold);
  if (removal.confirmed()) return {};
  const TimeKey overdue = due.column->KeyAt(removal.overdue_before());
  CB_ASSIGN(const TimeKey last, LastCutoff(archived));
  if (last >= overdue && !removal.clock_is_ahead()) return {};

  std::vector<std::string> batches;
  for (const LedgerEntry& batch : due.batches) {
    if (batch.oldest.value_or(0) < overdue) batches.push_back(std::to_string(batch.number));
  }
  if (batches.empty()) return {};
  sql::Connection& cold = archived.cold_server();
  CB_ASSIGN(
      const auto found,
      cold.Query(archived.servers().InUserTimeZone(
          cold, fmt::format("SELECT 1 FROM {} WHERE {} + 0 IN ({}) AND {} AND {} < {} LIMIT 1",
                            archived.names().ColdAsHot(), kBatch, Join(batches, ","), due.condition,
                            sql::QuoteName(due.column->name()),
                            due.column->LiteralAt(removal.overdue_before())))));
  return found.empty() ? Status() : removal.Refusal("delete the cold rows");
}

Status Expire(ArchivedTable& archived, const TablePolicy& policy, const std::string& time_column) {
  CB_ASSIGN(const DueExpiry due, DueExpiry::Of(archived, policy, time_column));
  if (due.ageless_rows > 0) {
    archived.servers().observer().Note(
        fmt::format("keep_cold leaves {}, which moved before the table had {}",
                    FormatCount(due.ageless_rows, "row"), sql::QuoteName(time_column)));
  }
  if (due.batches.empty()) return {};
  CB_TRY(CheckExpiry(archived, policy, due));
  const std::string cutoff = ShowTime(due.cutoff);
  return archived.servers().RunMoveStep(
      {"expire", cutoff, "delete the cold rows from before " + cutoff}, [&] {
        return RemoveColdRows(archived, {.entry = {.kind = std::string(kinds::kExpire),
                                                   .state = std::string(states::kDone),
                                                   .subject = due.condition,
                                                   .newest = due.time_key},
                                         .batches = due.batches,
                                         .condition = due.condition,
                                         .none_older = due.time_key});
      });
}

Status WithholdUnconfirmedDrops(Servers& servers, const TablePolicy& policy,
                                std::span<PeriodTable> tables) {
  if (!policy.keep_cold) return {};
  const RemovalGuard removal(servers, "keep_cold", *policy.keep_cold);
  if (removal.confirmed()) return {};
  for (const PeriodTable& period : tables) {
    if (!period.past_cold || period.end > removal.overdue_before()) break;
    CB_ASSIGN(const auto table, WholeTable::Open(servers, period.name, /*to_change=*/false));
    CB_ASSIGN(const auto holds, table->ledger().Holds());
    CB_ASSIGN(const auto move, table->CompletedMove());
    // A held table is never dropped, nor is an HBASE table that `rotate` did not move.
    if (!holds.empty() || !(move || table->is_hot())) continue;
    servers.observer().Failed(removal.Refusal("drop the tables").value());
    for (PeriodTable& spared : tables) spared.past_cold = false;
    break;
  }
  return {};
}

Status CheckPartitionPurge(ArchivedTable& archived, const TablePolicy& policy,
                           const Partitions& partitions, std::span<const Period> due) {
  if (!Purges(archived, policy)) return {};
  const RemovalGuard removal = PurgeGuardOf(archived, policy);
  if (removal.confirmed()) return {};
  for (const Period& period : due) {
    if (partitions.scheme.ToCivil(period.end) > removal.overdue_before()) continue;
    if (partitions.Find(period.name) == nullptr) continue;
    CB_ASSIGN(const bool has_rows, HasRows(archived, period.name));
    if (has_rows) return removal.Refusal(kPurge);
  }
  return {};
}

Status CheckRowPurge(ArchivedTable& archived, const TablePolicy& policy, const std::string& rows) {
  if (!Purges(archived, policy)) return {};
  const RemovalGuard removal = PurgeGuardOf(archived, policy);
  if (removal.confirmed()) return {};
  CB_ASSIGN(const TimeColumn column, TimeColumn::Of(archived, policy.time_column));
  CB_ASSIGN(
      const std::int64_t overdue,
      CountHotRows(archived, fmt::format("{} AND {} < {}", rows, sql::QuoteName(column.name()),
                                         column.LiteralAt(removal.overdue_before()))));
  if (overdue == 0) return {};
  CB_ASSIGN(const std::int64_t all, CountHotRows(archived, "TRUE"));
  const bool few = overdue * 100 <= all * kMaxOverduePercent;
  return few && !removal.clock_is_ahead() ? Status() : removal.Refusal(kPurge);
}

}  // namespace coldbase::tiering
