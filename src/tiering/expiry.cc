#include "tiering/expiry.h"

#include <fmt/core.h>

#include <algorithm>
#include <ctime>

#include "base/text.h"
#include "tiering/moves/row_filter.h"
#include "tiering/moves/whole_table.h"
#include "tiering/moves/withdraw.h"

namespace coldbase::tiering {
namespace {

// How far one run may reach past the last. The most allows for a monthly schedule.
constexpr Time kLeastStep = 2 * kDay;
constexpr Time kMostStep = 35 * kDay;
// A row can come to meet a policy's `where` at any age, so a few overdue rows are normal.
constexpr std::int64_t kMostOverduePercent = 10;

// One run's removal of what is older than `age`, which is the value of the policy's `key`.
class Removal {
 public:
  Removal(Site& site, std::string_view key, Span age)
      : site_(site),
        key_(key),
        cutoff_(Add(site.now(), age * -1)),
        step_(std::clamp(age.RoughSeconds() / 2, kLeastStep, kMostStep)) {}

  bool confirmed() const {
    const std::optional<Time>& date = site_.options().confirmed_expiry;
    return date && StartOfDay(cutoff_) <= *date;
  }

  // Whether the server's clock, or --now, is far ahead of the clock of the command's own machine.
  bool clock_is_ahead() const { return site_.now() - std::time(nullptr) > step_; }

  // Regular runs would already have removed the rows from before this time.
  Time overdue_before() const { return clock_is_ahead() ? cutoff_ : StartOfDay(cutoff_ - step_); }

  // What --confirm-expiry must name.
  std::string day() const { return ShowTime(StartOfDay(cutoff_)); }

  Failure Refusal(std::string_view verb) const {
    const std::string reason =
        clock_is_ahead()
            ? "that time is far ahead of this machine's clock"
            : fmt::format("that reaches more than {} past what earlier runs have removed",
                          Counted(step_ / kDay, "day"));
    return Refuse(fmt::format(
        "taking the time to be {0}, {1} would {2} from before {3}, and {4}; check the clocks, "
        "--now and the policy, and if this is meant, run again with --confirm-expiry {3}",
        ShowTime(site_.now()), key_, verb, day(), reason));
  }

 private:
  Site& site_;
  std::string_view key_;
  Time cutoff_;
  Time step_;
};

bool Purges(History& history, const TablePolicy& policy) {
  return history.site().options().cold_is_replica && policy.keep_hot;
}

Removal PurgeOf(History& history, const TablePolicy& policy) {
  return {history.site(), "keep_hot", *policy.keep_hot};
}

constexpr std::string_view kPurge = "purge the primary of the rows";

// The cutoff of the latest expiry, or zero. An expiry that was taken back sets no precedent.
Result<Stamp> LastCutoff(History& history) {
  const Ledger ledger = history.ledger();
  CB_ASSIGN(const std::int64_t last,
            ledger.Total("MAX(entry)",
                         fmt::format("state = 'done' AND (kind = 'expire' OR subject LIKE '{}%')",
                                     kReinstated)));
  return ledger.Total("MAX(newest)", fmt::format("entry = {} AND kind = 'expire'", last));
}

}  // namespace

Status CheckExpiry(History& history, const TablePolicy& policy, const DueExpiry& due) {
  if (due.batches.empty() || !history.has_cold()) return {};
  const Removal removal(history.site(), "keep_cold", *policy.keep_cold);
  if (removal.confirmed()) return {};
  CB_ASSIGN(const Stamp overdue, StampAt(history, *due.column, removal.overdue_before()));
  CB_ASSIGN(const Stamp last, LastCutoff(history));
  if (last >= overdue && !removal.clock_is_ahead()) return {};

  std::vector<std::string> batches;
  for (const Entry& batch : due.batches) {
    if (batch.oldest.value_or(0) < overdue) batches.push_back(std::to_string(batch.number));
  }
  if (batches.empty()) return {};
  sql::Connection& cold = history.cold_server();
  CB_ASSIGN(const auto found,
            cold.Query(history.site().AsUser(
                cold, fmt::format(
                          "SELECT 1 FROM {} WHERE {} + 0 IN ({}) AND {} AND {} < {} LIMIT 1",
                          history.names().ColdAsHot(), kBatch, Join(batches, ","), due.condition,
                          sql::QuoteName(due.column->name), StampLiteral(*due.column, overdue)))));
  return found.empty() ? Status() : removal.Refusal("delete the cold rows");
}

Status CheckClockBeforeMove(Site& site, const TablePolicy& policy) {
  if (!policy.keep_hot) return {};
  const Removal move(site, "keep_hot", *policy.keep_hot);
  // One day confirms the whole run, so it must not be later than the expiry needs.
  const Removal last = policy.keep_cold ? Removal(site, "keep_cold", *policy.keep_cold) : move;
  if (last.confirmed() || !(move.clock_is_ahead() || last.clock_is_ahead())) return {};
  return Refuse(fmt::format(
      "taking the time to be {}, keep_hot would move the rows from before {}{}, and that time is "
      "far ahead of this machine's clock; check the clocks and --now, and if this is meant, run "
      "again with --confirm-expiry {}",
      ShowTime(site.now()), move.day(),
      policy.keep_cold ? ", keep_cold would delete those from before " + last.day() : "",
      last.day()));
}

Status Expire(History& history, const TablePolicy& policy, const std::string& time_column) {
  CB_ASSIGN(const DueExpiry due, DueExpiry::Of(history, policy, time_column));
  if (due.ageless_rows > 0) {
    history.site().observer().Note(
        fmt::format("keep_cold leaves {}, which moved before the table had {}",
                    Counted(due.ageless_rows, "row"), sql::QuoteName(time_column)));
  }
  if (due.batches.empty()) return {};
  CB_TRY(CheckExpiry(history, policy, due));
  const std::string cutoff = ShowTime(due.cutoff);
  return history.site().Move({"expire", cutoff, "delete the cold rows from before " + cutoff}, [&] {
    return Withdraw(history, {.entry = {.kind = std::string(kinds::kExpire),
                                        .state = std::string(states::kDone),
                                        .subject = due.condition,
                                        .newest = due.stamp},
                              .batches = due.batches,
                              .condition = due.condition,
                              .none_older = due.stamp});
  });
}

Status WithholdUnconfirmedDrops(Site& site, const TablePolicy& policy,
                                std::span<PeriodTable> tables) {
  if (!policy.keep_cold) return {};
  const Removal removal(site, "keep_cold", *policy.keep_cold);
  if (removal.confirmed()) return {};
  for (const PeriodTable& period : tables) {
    if (!period.past_cold || period.end > removal.overdue_before()) break;
    CB_ASSIGN(const auto table, WholeTable::Open(site, period.name, false));
    CB_ASSIGN(const auto holds, table->ledger().Holds());
    CB_ASSIGN(const auto move, table->Move());
    // A held table is never dropped, nor is an HBASE table that `rotate` did not move.
    if (!holds.empty() || !(move || table->is_hot())) continue;
    site.observer().Failed(removal.Refusal("drop the tables").value());
    for (PeriodTable& spared : tables) spared.past_cold = false;
    break;
  }
  return {};
}

Status CheckPartitionPurge(History& history, const TablePolicy& policy,
                           const Partitions& partitions, std::span<const Period> due) {
  if (!Purges(history, policy)) return {};
  const Removal removal = PurgeOf(history, policy);
  if (removal.confirmed()) return {};
  for (const Period& period : due) {
    if (partitions.scheme.ToCivil(period.end) > removal.overdue_before()) continue;
    if (partitions.Find(period.name) == nullptr) continue;
    CB_ASSIGN(const bool has_rows, HasRows(history, period.name));
    if (has_rows) return removal.Refusal(kPurge);
  }
  return {};
}

Status CheckRowPurge(History& history, const TablePolicy& policy, const std::string& rows) {
  if (!Purges(history, policy)) return {};
  const Removal removal = PurgeOf(history, policy);
  if (removal.confirmed()) return {};
  CB_ASSIGN(const sql::Column* column, history.hot().Require(policy.time_column));
  CB_ASSIGN(const Stamp before, StampAt(history, *column, removal.overdue_before()));
  CB_ASSIGN(const std::int64_t overdue,
            CountHotRows(history, fmt::format("{} AND {} < {}", rows, sql::QuoteName(column->name),
                                              StampLiteral(*column, before))));
  if (overdue == 0) return {};
  CB_ASSIGN(const std::int64_t all, CountHotRows(history, "TRUE"));
  const bool few = overdue * 100 <= all * kMostOverduePercent;
  return few && !removal.clock_is_ahead() ? Status() : removal.Refusal(kPurge);
}

}  // namespace coldbase::tiering
