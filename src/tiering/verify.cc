#include "tiering/verify.h"

#include <fmt/core.h>

#include "base/text.h"
#include "tiering/accept.h"
#include "tiering/audit.h"
#include "tiering/due.h"
#include "tiering/history/cold_schema.h"
#include "tiering/history/survey.h"
#include "tiering/moves/stage.h"
#include "tiering/moves/whole_table.h"

namespace coldbase::tiering {
namespace {

constexpr std::size_t kMostNamed = 10;

std::string RestoreOrAccept(const sql::TableName& table) {
  return fmt::format(
      "restore the cold rows from a backup or, if the change was meant, record it with `coldbase "
      "verify {} --accept --execute`",
      table.Shown());
}

Failure Differs(std::vector<std::string> differences, std::string_view remedy) {
  if (const std::size_t count = differences.size(); count > kMostNamed) {
    differences.resize(kMostNamed);
    differences.push_back(fmt::format("{} more batches differ", count - kMostNamed));
  }
  return Fail(ErrorCode::kCorrupt, fmt::format("{}; {}", Join(differences, "; "), remedy));
}

// Whether the cold table has had moves that the hot side does not know. A ledger that lacks the
// gate's last batch has only been damaged.
Result<bool> HasGoneBackInTime(History& history, const Audit& audit) {
  const Gate& gate = history.gate();
  if (audit.last_batch > gate.last_batch) return true;
  CB_ASSIGN(const std::int64_t last_batch, history.ledger().Total("MAX(entry)", kBatches));
  if (last_batch < gate.last_batch) return false;
  CB_ASSIGN(const Ownership ownership,
            Ownership::Load(history.site(), history.names(), gate.archive_id));
  return ownership.IsBehind(gate);
}

// Neither the gate nor the ledger knows of these rows, so no comparison would mention them.
Status NoteUnmatchedRows(History& history) {
  const Names& names = history.names();
  CB_ASSIGN(const bool exists, sql::Exists(history.cold_server(), names.unmatched));
  if (!exists) return {};
  CB_ASSIGN(const std::int64_t rows,
            history.cold_server().Number("SELECT COUNT(*) FROM " + names.unmatched.Quoted()));
  if (rows == 0) return {};
  history.site().observer().Note(
      fmt::format("a takeover left {0} in {1}, where no query sees them; `coldbase reinstate {2} "
                  "--from {1} --execute` "
                  "puts rows back",
                  Counted(rows, "row"), names.unmatched.Shown(), names.hot.Shown()));
  return {};
}

Status VerifyHistory(History& history) {
  Observer& observer = history.site().observer();
  CB_TRY(history.OpenCold());
  if (!history.has_cold()) {
    observer.Note("nothing has been moved yet");
    return {};
  }
  CB_TRY(CheckBlocks(history.cold_server(), history.names().cold));
  CB_ASSIGN(const auto unfinished, history.ledger().Unfinished());
  // What an unfinished move has copied does not count yet. Any other row past the gate is a
  // finding.
  std::string counted = fmt::format("{} + 0 >= {}", kBatch, history.gate().first_batch);
  for (const Entry& entry : unfinished) {
    CB_ASSIGN(const bool staged, IsStaged(history, entry));
    if (NeedsStage(entry) && !staged) return StageLost(history, entry);
    observer.Note("a move is unfinished; running it again finishes it");
    if (entry.state == states::kOpen) counted += fmt::format(" AND {} <> {}", kBatch, entry.number);
  }
  CB_ASSIGN(Audit audit, Examine(history, history.ledger(), counted));
  if (audit.last_batch > history.gate().last_batch) {
    audit.differences.push_back(fmt::format(
        "{} hides the batches after {}", history.names().gate.Shown(), history.gate().last_batch));
  }
  if (!audit.differences.empty()) {
    CB_ASSIGN(const bool behind, HasGoneBackInTime(history, audit));
    if (!behind) return Differs(std::move(audit.differences), RestoreOrAccept(history.names().hot));
    return Differs(
        std::move(audit.differences),
        "the hot server has gone back in time, or is a copy; " + TakeoverAdvice(history.names()));
  }
  observer.Did(Verified(history.names().cold, audit.rows));
  return {};
}

Status VerifyTable(Site& site, const sql::TableName& name, WholeTable& table, bool accept) {
  CB_ASSIGN(auto move, table.Move());
  CB_TRY(CheckBlocks(site.hot(), name));
  if (!move) {
    return Fail(ErrorCode::kMissing, name.Shown() +
                                         " has sound blocks, but `coldbase rotate` did not move "
                                         "it, so no ledger says what it should hold");
  }
  CB_ASSIGN(const sql::Table found, sql::Describe(site.hot(), name));
  Counter counter(DigestColumns(found, *move).value_or(StoredColumns(found, found)));
  CB_TRY(CountRows(site.hot(), name.Quoted(), counter));
  if (counter.tally() == move->cold) {
    site.observer().Did(Verified(name, move->cold.rows));
    return {};
  }
  const std::vector differences{Difference(*move, counter.tally())};
  if (!accept) return Within(name.Shown(), Differs(differences, RestoreOrAccept(name)).value());
  site.observer().Note(name.Shown() + ": " + Explain(found, *move, counter.tally()));
  move->Record(counter);
  return site.Do(Accepted(name, differences), [&] { return table.ledger().Save(*move); });
}

Status VerifyTables(Site& site, const TablePolicy& policy, bool accept) {
  CB_ASSIGN(const auto periods, PeriodTablesOf(site, policy));
  for (const PeriodTable& period : periods) {
    CB_ASSIGN(const auto table, WholeTable::Open(site, period.name, false));
    if (!table->is_cold()) continue;
    const Status verified = VerifyTable(site, period.name, *table, accept);
    if (verified.Is(ErrorCode::kMissing)) {
      site.observer().Note(verified.error().message);
    } else if (verified.Is(ErrorCode::kCorrupt)) {
      site.observer().Failed(verified.error());
    } else if (!verified) {
      return verified;
    }
  }
  return {};
}

}  // namespace

Status Verify(Site& site, const TablePolicy& policy, bool accept) {
  if (policy.names_periods) return VerifyTables(site, policy, accept);
  RunLock lock;
  CB_TRY(lock.Take(site, site.hot(), policy.name));
  if (!site.two_servers()) {
    CB_ASSIGN(const auto table, WholeTable::Open(site, policy.name, false));
    if (table->is_cold()) return VerifyTable(site, policy.name, *table, accept);
  }
  CB_ASSIGN(const auto history, History::Open(site, policy.name, accept));
  CB_TRY(accept ? Accept(*history) : VerifyHistory(*history));
  return history->has_cold() ? NoteUnmatchedRows(*history) : Status();
}

}  // namespace coldbase::tiering
