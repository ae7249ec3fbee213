#include "tiering/moves/withdraw.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/crash_point.h"
#include "base/text.h"
#include "tiering/history/set_aside.h"
#include "tiering/history/survey.h"

namespace coldbase::tiering {
namespace {

// Doing it twice undoes it.
std::string Relabel(History& history, const std::string& rows) {
  return fmt::format("UPDATE {0} SET {1} = -1 - {1} WHERE {2}", history.names().ColdAsHot(), kBatch,
                     rows);
}

std::string Leaving(const std::string& around) {
  return fmt::format("{} < 0 AND {}", kBatch, around);
}

Status CheckCount(const Withdrawal& withdrawal, std::int64_t read) {
  if (read == withdrawal.entry.moved_rows) return {};
  return Fail(ErrorCode::kCorrupt, fmt::format("{} cold rows were marked and {} read; run again",
                                               withdrawal.entry.moved_rows, read));
}

Status Hand(History& history, Withdrawal& withdrawal, const std::string& rows) {
  CB_ASSIGN(const auto tallies, Survey(history, withdrawal.batches, rows, "reading"));
  std::vector<Entry> changed;
  std::int64_t found = 0;
  for (Entry batch : withdrawal.batches) {
    const auto leaving = tallies.find(batch.number);
    if (leaving != tallies.end()) batch.cold -= leaving->second;
    if ((withdrawal.whole || batch.cold.rows <= 0) && batch.cold != Tally()) {
      return Fail(ErrorCode::kCorrupt,
                  fmt::format("batch {} differs from the ledger; run `coldbase verify {}`",
                              batch.number, history.names().hot.Shown()));
    }
    if (withdrawal.none_older) batch.oldest = std::max(batch.oldest, withdrawal.none_older);
    if (leaving != tallies.end() || withdrawal.none_older) changed.push_back(std::move(batch));
  }
  for (const auto& [number, tally] : tallies) found += tally.rows;
  CB_TRY(CheckCount(withdrawal, found));
  if (withdrawal.entry.moved_rows > 0) changed.push_back(withdrawal.entry);

  sql::Transaction transaction(history.site().hot());
  CB_TRY(transaction.BeginRepeatable());
  if (withdrawal.receive) {
    CB_ASSIGN(const std::int64_t received, withdrawal.receive(rows));
    CB_TRY(CheckCount(withdrawal, received));
  }
  CrashPoint("received");
  if (withdrawal.entry.moved_rows == 0) CB_TRY(history.ledger().Remove(withdrawal.entry));
  Gate gate = history.gate();
  gate.first_batch = 0;
  return history.Commit(transaction, changed, gate);
}

}  // namespace

Result<std::int64_t> Withdraw(History& history, Withdrawal withdrawal) {
  Site& site = history.site();
  CB_TRY(site.Throttle());
  // The log must be flushed before the cold rows are deleted. If it cannot be, refuse while nothing
  // has changed.
  if (withdrawal.receive) CB_TRY(FlushLog(site.hot()));
  // A snapshot from during the last withdrawal would not count the rows once they are relabelled.
  CB_TRY(Fence(site, history.names()));
  Entry open = withdrawal.entry;
  open.state = states::kOpen;
  CB_TRY(history.Begin(open));
  withdrawal.entry.number = open.number;
  CrashPoint("begun");

  // The ranges are in UTC, and the condition is not.
  std::string around = history.Around(withdrawal.batches);
  if (Contains(around, "FROM_UNIXTIME(")) around = "TRUE";
  sql::Connection& cold = history.cold_server();
  const auto number = [](const Entry& batch) { return std::to_string(batch.number); };
  const std::string rows =
      fmt::format("{} + 0 IN ({}) AND {} AND {}", kBatch, Join(withdrawal.batches, ",", number),
                  around, withdrawal.condition);
  Status status = cold.Run(site.AsUser(cold, Relabel(history, rows)));
  withdrawal.entry.moved_rows = cold.affected_rows();
  CrashPoint("relabelled");
  if (status) status = Hand(history, withdrawal, Leaving(around));
  if (!status) {
    // A commit that got no answer may have happened, which the next run will see.
    if (!status.Is(ErrorCode::kUnknownOutcome)) static_cast<void>(UndoWithdrawal(history, open));
    return Fail(status.error());
  }
  CrashPoint("handed");
  CB_TRY(FinishWithdrawal(history, around));
  return withdrawal.entry.moved_rows;
}

Status FinishWithdrawal(History& history, const std::string& around) {
  CB_ASSIGN(const std::int64_t number,
            history.ledger().Total("MAX(entry)", "kind = 'expire' OR kind LIKE 'restore %'"));
  CB_ASSIGN(const auto latest, history.ledger().Select(fmt::format("entry = {}", number)));
  const bool restored = !latest.empty() && latest.back().kind != kinds::kExpire;
  if (restored) CB_TRY(FlushLog(history.site().hot()));
  CB_TRY(history.RecordPosition());
  // Restored rows are hot again, but the hot server may be put back to a backup that still takes
  // them for cold, or may be a snapshot that passes for the owner. Only an embedded store on the
  // same server goes back in time with it.
  CB_ASSIGN(const std::string uri, history.cold_server().Text("SELECT @@hbase_uri"));
  if (!restored || !uri.empty() || history.ownership().reachable_by_others()) {
    CB_TRY(KeepForRetention(history.site(),
                            {history.cold_server(), history.cold(), Leaving(around)},
                            history.names().Removed(number)));
  }
  CB_TRY(Fence(history.site(), history.names()));
  CrashPoint("fenced");
  CB_TRY(history.cold_server().Run(
      fmt::format("DELETE FROM {} WHERE {}", history.names().cold.Quoted(), Leaving(around))));
  CrashPoint("deleted");
  Gate gate = history.gate();
  gate.first_batch = Gate::kLowest;
  sql::Transaction transaction(history.site().hot());
  CB_TRY(transaction.Begin());
  return history.Commit(transaction, {}, gate);
}

Status Unmark(History& history) {
  return history.cold_server().Run(Relabel(history, Leaving("TRUE")));
}

Status UndoWithdrawal(History& history, const Entry& entry) {
  // The gate has the last word on whether the rows have been handed over.
  CB_ASSIGN(const auto gate, Gate::Read(history.site().hot(), history.names()));
  if (!gate || gate->first_batch == 0) return {};
  CB_TRY(Unmark(history));
  CrashPoint("discarding");
  return history.ledger().Remove(entry);
}

}  // namespace coldbase::tiering
