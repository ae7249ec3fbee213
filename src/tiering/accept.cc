#include "tiering/accept.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "tiering/audit.h"
#include "tiering/history/cold_schema.h"
#include "tiering/moves/clash.h"
#include "tiering/moves/partitions.h"
#include "tiering/moves/stage.h"
#include "tiering/moves/withdraw.h"

namespace coldbase::tiering {
namespace {

// The ledger shows where a lost gate stood.
Status RebuildGate(History& history, const Ledger& ledger, Gate& gate) {
  CB_ASSIGN(gate.last_batch, ledger.Total("MAX(entry)", kBatches));
  CB_ASSIGN(const bool marking,
            ledger.Total("COUNT(*)", "state = 'open' AND kind NOT IN ('partition', 'rows')"));
  CB_ASSIGN(const bool marked,
            history.cold_server().HasRows(fmt::format("SELECT 1 FROM {} WHERE {} < 0",
                                                      history.names().cold.Quoted(), kBatch)));
  // Marked rows have been handed over only if the ledger has stopped counting them.
  CB_ASSIGN(const std::int64_t expected, ledger.Total("SUM(cold_rows)"));
  CB_ASSIGN(const std::int64_t staying,
            history.cold_server().Number(fmt::format("SELECT COUNT(*) FROM {} WHERE {} >= 0",
                                                     history.names().cold.Quoted(), kBatch)));
  const bool handed_over = marked && !marking && gate.last_batch > 0 && staying == expected;
  gate.first_batch = handed_over ? 0 : Gate::kLowest;
  return {};
}

// Rows without a key cannot be looked for, so the user has to say.
Status AskAboutKeyless(History& history, const std::string& rows) {
  const Names& names = history.names();
  CB_ASSIGN(const std::string last,
            history.cold_server().Text(
                fmt::format("SELECT MAX({}) FROM {} WHERE {}", kBatch, names.cold.Quoted(), rows)));
  if (last.empty()) return {};
  if (!history.begun() || last.starts_with('-')) {
    history.site().observer().Note(
        "without a key, rows that are both hot and cold cannot be found");
    return {};
  }
  return Refuse(fmt::format(
      "without a key, it cannot be told whether some cold rows are hot too; if they may be, "
      "run `coldbase takeover {} --execute`, which sets them aside; if not, run: UPDATE {} SET "
      "last_batch = {}; then accept again",
      names.hot.Shown(), names.gate.Quoted(), last));
}

// Letting them in would show them twice.
Status CheckNotHot(History& history, const std::string& rows) {
  const sql::Index* key = history.hot().key();
  if (key == nullptr) return AskAboutKeyless(history, rows);
  const sql::Order order(history.hot(), key->parts);
  const Names& names = history.names();
  CB_ASSIGN(const auto shared,
            FindSharedKey(order, history.cold_server(), names.cold.Quoted() + " WHERE " + rows,
                          history.site().hot(), names.hot));
  if (!shared) return {};
  return Fail(ErrorCode::kDuplicateKey,
              fmt::format("the row with {} is hot too; run `coldbase takeover {} --execute`, which "
                          "compares such rows with the hot ones, and loses none",
                          order.Shown(*shared), names.hot.Shown()));
}

// Finishes the entry with the rows that had been copied.
void KeepWhatArrived(Entry lost, Audit& audit) {
  const auto copied = std::ranges::find(audit.corrected, lost.number, &Entry::number);
  const std::int64_t arrived = copied == audit.corrected.end() ? 0 : copied->cold.rows;
  audit.details.push_back(fmt::format(
      "the move of {} was cut short, and its source is gone; {} had arrived, and any others are "
      "lost",
      lost.partition.empty() ? fmt::format("batch {}", lost.number) : "partition " + lost.partition,
      Counted(arrived, "row")));
  lost.state = states::kDone;
  if (copied != audit.corrected.end()) {
    lost.cold = copied->cold;
    lost.moved_rows = lost.cold.rows;
    lost.columns = copied->columns;
  }
  audit.last_batch = std::max(audit.last_batch, lost.number);
  audit.corrected.push_back(std::move(lost));
}

// Lets every cold row count. `lost` is the unfinished move whose source is gone, or null.
Status AcceptRows(History& history, const Ledger& ledger, Gate gate, const Entry* lost) {
  Site& site = history.site();
  const sql::TableName& cold = history.names().cold;
  CB_TRY(CheckNotHot(history, fmt::format("{} NOT BETWEEN 0 AND {}", kBatch, gate.last_batch)));
  // The cache could hide damage, which no change to the ledger mends.
  CB_TRY(CheckBlocks(history.cold_server(), cold));
  CB_ASSIGN(Audit audit, Examine(history, ledger, "TRUE"));
  if (lost != nullptr) KeepWhatArrived(*lost, audit);
  for (const std::string& detail : audit.details) site.observer().Note(detail);
  const bool gate_lost = gate.archive_id != history.gate().archive_id;
  const bool shows_more = gate_lost || audit.last_batch > gate.last_batch;
  if (shows_more) {
    audit.differences.push_back(fmt::format("every batch through {} counts", audit.last_batch));
    site.observer().Note(fmt::format("{} is lost or out of date; every batch through {} will show",
                                     history.names().gate.Shown(), audit.last_batch));
  }
  if (audit.differences.empty() && !audit.corrected.empty())
    audit.differences.emplace_back("a cold column has a new name");
  if (audit.differences.empty()) {
    site.observer().Did(Verified(cold, audit.rows));
    return {};
  }
  gate.last_batch = std::max(gate.last_batch, audit.last_batch);
  return site.Do(Accepted(cold, audit.differences), [&]() -> Status {
    if (shows_more) CB_TRY(RaiseAutoIncrementAbove(history, history.cold()));
    CB_TRY(Unmark(history));
    CB_TRY(history.Overwrite(audit.corrected, gate));
    return lost != nullptr ? DropStage(history) : Status();
  });
}

}  // namespace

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

  CB_ASSIGN(const bool staged, StageHasRows(history));
  CB_ASSIGN(const auto unfinished, ledger.Unfinished());
  // Without the gate, only the rows themselves show whether an open move had taken effect.
  const auto in_doubt = [&](const Entry& entry) {
    return NeedsStage(entry) || (gate_lost && entry.BringsRows() && entry.state == states::kOpen);
  };
  const bool source_lost = !staged && unfinished.size() == 1 && in_doubt(unfinished[0]);
  if ((!unfinished.empty() && !source_lost) || gate.first_batch == 0) {
    if (!gate_lost) return Refuse("a move is unfinished; run it again first");
    site.observer().Note("a move is unfinished; run it again next");
    return site.Do({"accept", names.gate.Shown(), "rebuild " + names.gate.Shown()},
                   [&] { return history.Overwrite({}, gate); });
  }
  if (staged) {
    return Refuse(
        fmt::format("{} has rows of a move that the ledger has lost; put them back into {}, delete "
                    "those that are in {} too, and drop it",
                    names.stage.Shown(), names.hot.Shown(), names.cold.Shown()));
  }
  return AcceptRows(history, ledger, gate, source_lost ? &unfinished.front() : nullptr);
}

}  // namespace coldbase::tiering
