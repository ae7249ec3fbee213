#include "tiering/verify.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "sql/values.h"
#include "tiering/due.h"
#include "tiering/history/cold_schema.h"
#include "tiering/history/survey.h"
#include "tiering/moves/clash.h"
#include "tiering/moves/retire.h"
#include "tiering/moves/whole_table.h"
#include "tiering/moves/withdraw.h"

namespace coldbase::tiering {
namespace {

constexpr std::size_t kMostNamed = 10;
constexpr const char* kBatches = "kind IN ('partition', 'rows') AND state <> 'open'";

// Unlike a query, this reads past the server's cache.
Status CheckBlocks(sql::Connection& server, const sql::TableName& table) {
  CB_ASSIGN(const auto lines, server.Query("CHECK TABLE " + table.Quoted()));
  if (!lines.empty() && lines.back().Text(3) == "OK") return {};
  return Fail(ErrorCode::kCorrupt,
              fmt::format("CHECK TABLE {} says: {}", table.Shown(),
                          Join(lines, "; ", [](const sql::Record& line) { return line.Text(3); })));
}

std::string Difference(const Entry& entry, const Tally& found) {
  std::string what = fmt::format("batch {}", entry.number);
  if (!entry.partition.empty()) what += fmt::format(" (partition {})", entry.partition);
  if (entry.kind == kinds::kTable) what = "the table";
  if (found.rows == entry.cold.rows) return what + " has other contents than were moved";
  return fmt::format("{} has {}, not {}", what, Counted(found.rows, "row"), entry.cold.rows);
}

Failure Differs(std::vector<std::string> differences) {
  if (const std::size_t count = differences.size(); count > kMostNamed) {
    differences.resize(kMostNamed);
    differences.push_back(fmt::format("{} more batches differ", count - kMostNamed));
  }
  return Fail(
      ErrorCode::kCorrupt,
      fmt::format("{}; restore the cold rows from a backup or, if the change was meant, record "
                  "it with --accept",
                  Join(differences, "; ")));
}

Step Verified(const sql::TableName& table, std::uint64_t rows) {
  return {"verify", table.Shown(), "verify " + table.Shown(), rows};
}

Step Accepted(const sql::TableName& table, const std::vector<std::string>& differences) {
  return {"accept", table.Shown(),
          fmt::format("record in the ledger that {}", Join(differences, "; "))};
}

struct Audit {
  std::vector<Entry> corrected;
  std::vector<std::string> differences;
  std::uint64_t rows = 0;
  std::int64_t last_batch = 0;
};

Result<Audit> Examine(History& history, const Ledger& ledger, const std::string& condition) {
  CB_ASSIGN(std::vector<Entry> batches, ledger.Select(kBatches));
  CB_ASSIGN(auto tallies, Survey(history, batches, condition, "verifying"));
  std::map<std::int64_t, Tally> unknown = tallies;
  for (const Entry& batch : batches) unknown.erase(batch.number);
  for (const auto& [number, tally] : unknown) {
    batches.push_back(
        {.number = number, .kind = std::string(kinds::kRows), .state = std::string(states::kDone)});
  }
  Audit audit;
  for (Entry& batch : batches) {
    const Tally& found = tallies[batch.number];
    audit.rows += found.rows;
    audit.last_batch = std::max(audit.last_batch, batch.number);
    if (found == batch.cold) continue;
    audit.differences.push_back(Difference(batch, found));
    if (!DigestColumns(history.cold(), batch)) {
      batch.columns = sql::NameList(StoredColumns(history.cold(), history.cold()));
    }
    batch.cold = found;
    batch.reach = {};
    batch.oldest.reset();
    audit.corrected.push_back(std::move(batch));
  }
  return audit;
}

// The ledger shows where a lost gate stood.
Status RebuildGate(History& history, const Ledger& ledger, Gate& gate) {
  CB_ASSIGN(gate.last_batch, ledger.Total("MAX(entry)", kBatches));
  CB_ASSIGN(const bool marking,
            ledger.Total("COUNT(*)", "state = 'open' AND kind NOT IN ('partition', 'rows')"));
  CB_ASSIGN(const bool marked,
            history.cold_server().HasRows(fmt::format("SELECT 1 FROM {} WHERE {} < 0",
                                                      history.names().cold.Quoted(), kBatch)));
  gate.first_batch = marked && !marking && gate.last_batch > 0 ? 0 : Gate::kLowest;
  return {};
}

Status Record(History& history, Ledger& ledger, const std::vector<Entry>& entries,
              const Gate& gate) {
  sql::Connection& hot = history.site().hot();
  CB_TRY(Ledger::Create(hot, history.names()));
  CB_TRY(Gate::CreateTable(hot, history.names()));
  sql::Transaction transaction(hot);
  CB_TRY(transaction.Begin());
  for (const Entry& entry : entries) CB_TRY(ledger.Save(entry));
  CB_TRY(gate.Save(hot, history.names()));
  return transaction.Commit();
}

// Letting them in would show them twice.
Status CheckNotHot(History& history, const std::string& rows) {
  const sql::Index* key = history.hot().key();
  if (key == nullptr) return {};
  const sql::Order order(history.hot(), key->parts);
  const Names& names = history.names();
  CB_ASSIGN(const auto shared,
            FindSharedKey(order, history.cold_server(), names.cold.Quoted() + " WHERE " + rows,
                          history.site().hot(), names.hot));
  if (!shared) return {};
  return Fail(ErrorCode::kDuplicateKey,
              fmt::format("the row with {} is hot too; delete the rows that are from {}, or if all "
                          "are, run: DELETE FROM {} WHERE {}",
                          order.Shown(*shared), names.cold.Shown(), names.cold.Quoted(), rows));
}

Status Accept(History& history) {
  Site& site = history.site();
  const Names& names = history.names();
  CB_TRY(history.FindCold());
  if (!history.has_cold()) return history.OpenCold();
  Gate gate = history.gate();
  gate.archive_id = *ArchiveIdOf(history.cold());
  const bool gate_lost = gate.archive_id != history.gate().archive_id;
  Ledger ledger(site.hot(), names, gate.archive_id);
  if (gate_lost) CB_TRY(RebuildGate(history, ledger, gate));

  CB_ASSIGN(const bool staged, IsStaged(history, {.kind = std::string(kinds::kPartition)}));
  CB_ASSIGN(const auto unfinished, ledger.Unfinished());
  const bool stage_lost = !staged && unfinished.size() == 1 &&
                          unfinished[0].state == states::kOpen &&
                          unfinished[0].kind == kinds::kPartition && !unfinished[0].columns.empty();
  if ((!unfinished.empty() && !stage_lost) || gate.first_batch == 0) {
    if (!gate_lost) return Fail(ErrorCode::kRefused, "a move is unfinished; run it again first");
    site.observer().Note("a move is unfinished; run it again next");
    return site.Do({"accept", names.gate.Shown(), "rebuild " + names.gate.Shown()},
                   [&] { return Record(history, ledger, {}, gate); });
  }
  if (staged) {
    return Fail(
        ErrorCode::kRefused,
        fmt::format("{} has rows of a move that the ledger has lost; put them back into {}, delete "
                    "those that are in {} too, and drop it",
                    names.stage.Shown(), names.hot.Shown(), names.cold.Shown()));
  }

  CB_TRY(CheckNotHot(history, fmt::format("{} > {}", kBatch, gate.last_batch)));
  CB_ASSIGN(Audit audit, Examine(history, ledger, "TRUE"));
  if (stage_lost) {
    Entry lost = unfinished[0];
    const auto copied = std::ranges::find(audit.corrected, lost.number, &Entry::number);
    lost.state = states::kDone;
    if (copied != audit.corrected.end()) {
      lost.cold = copied->cold;
      lost.moved_rows = lost.cold.rows;
      lost.columns = copied->columns;
    }
    audit.corrected.push_back(lost);
    audit.last_batch = std::max(audit.last_batch, lost.number);
  }
  if (gate_lost || audit.last_batch > gate.last_batch) {
    audit.differences.push_back(fmt::format("every batch through {} counts", audit.last_batch));
  }
  if (audit.differences.empty()) {
    site.observer().Did(Verified(names.cold, audit.rows));
    return {};
  }
  gate.last_batch = std::max(gate.last_batch, audit.last_batch);
  return site.Do(Accepted(names.cold, audit.differences), [&]() -> Status {
    CB_TRY(Unmark(history));
    CB_TRY(Record(history, ledger, audit.corrected, gate));
    return stage_lost ? DropStage(history) : Status();
  });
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
    observer.Note("a move is unfinished; running it again finishes it");
    if (entry.state == states::kOpen) counted += fmt::format(" AND {} <> {}", kBatch, entry.number);
  }
  CB_ASSIGN(Audit audit, Examine(history, history.ledger(), counted));
  if (audit.last_batch > history.gate().last_batch) {
    audit.differences.push_back(fmt::format(
        "{} hides the batches after {}", history.names().gate.Shown(), history.gate().last_batch));
  }
  if (!audit.differences.empty()) return Differs(std::move(audit.differences));
  observer.Did(Verified(history.names().cold, audit.rows));
  return {};
}

Status VerifyTable(Site& site, const sql::TableName& name, WholeTable& table, bool accept) {
  CB_ASSIGN(auto move, table.Move());
  CB_TRY(CheckBlocks(site.hot(), name));
  if (!move)
    return Fail(ErrorCode::kMissing, name.Shown() +
                                         " was not moved by `coldbase rotate`, so only its blocks "
                                         "could be checked, and they are sound");
  CB_ASSIGN(const sql::Table found, sql::Describe(site.hot(), name));
  Counter counter(DigestColumns(found, *move).value_or(StoredColumns(found, found)));
  CB_TRY(CountRows(site.hot(), name.Quoted(), counter));
  if (counter.tally() == move->cold) {
    site.observer().Did(Verified(name, move->cold.rows));
    return {};
  }
  const std::vector differences{Difference(*move, counter.tally())};
  if (!accept) return Within(name.Shown(), Differs(differences).value());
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
  return accept ? Accept(*history) : VerifyHistory(*history);
}

}  // namespace coldbase::tiering
