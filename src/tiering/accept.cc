#include "tiering/accept.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "tiering/archived_table/cold_schema.h"
#include "tiering/audit.h"
#include "tiering/moves/cold_removal.h"
#include "tiering/moves/duplicate_keys.h"
#include "tiering/moves/partitions.h"
#include "tiering/moves/stage.h"

namespace coldbase::tiering {
namespace {

// Works out a lost watermark from the ledger and the cold rows.
Status RebuildWatermark(ArchivedTable& archived, const Ledger& ledger, Watermark& watermark) {
  CB_ASSIGN(watermark.last_batch, ledger.Total("MAX(entry)", kPublishedBatches));
  CB_ASSIGN(const bool removal_open,
            ledger.Total("COUNT(*)", "state = 'open' AND kind NOT IN ('partition', 'rows')"));
  CB_ASSIGN(const bool marked,
            archived.cold_server().HasRows(fmt::format("SELECT 1 FROM {} WHERE {} < 0",
                                                       archived.names().cold.Quoted(), kBatch)));
  // Rows that are marked for removal must be hidden only if the removal committed. It did if the
  // ledger no longer counts them.
  CB_ASSIGN(const std::int64_t expected, ledger.Total("SUM(cold_rows)"));
  CB_ASSIGN(const std::int64_t staying,
            archived.cold_server().Number(fmt::format("SELECT COUNT(*) FROM {} WHERE {} >= 0",
                                                      archived.names().cold.Quoted(), kBatch)));
  const bool removal_committed =
      marked && !removal_open && watermark.last_batch > 0 && staying == expected;
  watermark.first_batch = removal_committed ? 0 : Watermark::kLowest;
  return {};
}

// Without a key, cold rows cannot be looked up in the hot table. So the user must say whether they
// are hot too.
Status AskAboutKeyless(ArchivedTable& archived, const std::string& rows) {
  const ArchiveNames& names = archived.names();
  CB_ASSIGN(const std::string last,
            archived.cold_server().Text(
                fmt::format("SELECT MAX({}) FROM {} WHERE {}", kBatch, names.cold.Quoted(), rows)));
  if (last.empty()) return {};
  if (!archived.has_watermark() || last.starts_with('-')) {
    archived.servers().observer().Note(
        "without a key, rows that are both hot and cold cannot be found");
    return {};
  }
  return Refuse(fmt::format(
      "without a key, it cannot be told whether some cold rows are hot too; if they may be, "
      "run `coldbase takeover {} --execute`, which sets them aside; if not, run: UPDATE {} SET "
      "last_batch = {}; then accept again",
      names.hot.Shown(), names.watermark.Quoted(), last));
}

// Refuses if one of these hidden cold rows is hot too, because making it visible would show it
// twice.
Status CheckNotHot(ArchivedTable& archived, const std::string& rows) {
  const sql::Index* key = archived.hot().key();
  if (key == nullptr) return AskAboutKeyless(archived, rows);
  const sql::Order order(archived.hot(), key->parts);
  const ArchiveNames& names = archived.names();
  CB_ASSIGN(const auto shared,
            FindDuplicateKey(order, archived.cold_server(), names.cold.Quoted() + " WHERE " + rows,
                             archived.servers().hot(), names.hot));
  if (!shared) return {};
  return Fail(ErrorCode::kDuplicateKey,
              fmt::format("the row with {} is hot too; run `coldbase takeover {} --execute`, which "
                          "compares such rows with the hot ones, and loses none",
                          order.Shown(*shared), names.hot.Shown()));
}

// Completes the entry of a move whose source is gone, with the rows that had reached the cold
// table.
void FinishWithCopiedRows(LedgerEntry lost, Audit& audit) {
  const auto copied = std::ranges::find(audit.corrected, lost.number, &LedgerEntry::number);
  const std::int64_t arrived = copied == audit.corrected.end() ? 0 : copied->cold.rows;
  audit.details.push_back(fmt::format(
      "the move of {} was cut short, and its source is gone; {} had arrived, and any others are "
      "lost",
      lost.partition.empty() ? fmt::format("batch {}", lost.number) : "partition " + lost.partition,
      FormatCount(arrived, "row")));
  lost.state = states::kDone;
  if (copied != audit.corrected.end()) {
    lost.cold = copied->cold;
    lost.moved_rows = lost.cold.rows;
    lost.columns = copied->columns;
  }
  audit.last_batch = std::max(audit.last_batch, lost.number);
  audit.corrected.push_back(std::move(lost));
}

// Makes every cold row visible, and corrects the ledger to match. `lost` is the unfinished move
// whose source is gone, or null.
Status AcceptRows(ArchivedTable& archived, const Ledger& ledger, Watermark watermark,
                  const LedgerEntry* lost) {
  Servers& servers = archived.servers();
  const sql::TableName& cold = archived.names().cold;
  CB_TRY(
      CheckNotHot(archived, fmt::format("{} NOT BETWEEN 0 AND {}", kBatch, watermark.last_batch)));
  // A query may be answered from the cache although the stored blocks are damaged. Changing the
  // ledger would not mend that, so the blocks are checked first.
  CB_TRY(CheckBlocks(archived.cold_server(), cold));
  CB_ASSIGN(Audit audit, AuditColdRows(archived, ledger, "TRUE"));
  if (lost != nullptr) FinishWithCopiedRows(*lost, audit);
  for (const std::string& detail : audit.details) servers.observer().Note(detail);
  const bool watermark_lost = watermark.archive_id != archived.watermark().archive_id;
  const bool shows_more = watermark_lost || audit.last_batch > watermark.last_batch;
  if (shows_more) {
    audit.differences.push_back(fmt::format("every batch through {} is visible", audit.last_batch));
    servers.observer().Note(
        fmt::format("{} is lost or out of date; every batch through {} will show",
                    archived.names().watermark.Shown(), audit.last_batch));
  }
  if (audit.differences.empty() && !audit.corrected.empty())
    audit.differences.emplace_back("a cold column has a new name");
  if (audit.differences.empty()) {
    servers.observer().StepDone(VerifiedStep(cold, audit.rows));
    return {};
  }
  watermark.last_batch = std::max(watermark.last_batch, audit.last_batch);
  return servers.RunStep(AcceptedStep(cold, audit.differences), [&]() -> Status {
    if (shows_more) CB_TRY(RaiseAutoIncrementAbove(archived, archived.cold()));
    CB_TRY(ClearRemovalMarks(archived));
    CB_TRY(archived.Overwrite(audit.corrected, watermark));
    return lost != nullptr ? DropStage(archived) : Status();
  });
}

}  // namespace

Status Accept(ArchivedTable& archived) {
  Servers& servers = archived.servers();
  const ArchiveNames& names = archived.names();
  CB_TRY(archived.FindCold());
  if (!archived.has_cold()) return archived.OpenCold();
  Watermark watermark = archived.watermark();
  watermark.archive_id = *ArchiveIdOf(archived.cold());
  const bool watermark_lost = watermark.archive_id != archived.watermark().archive_id;
  Ledger ledger(servers.hot(), names, watermark.archive_id);
  if (watermark_lost) CB_TRY(RebuildWatermark(archived, ledger, watermark));

  CB_ASSIGN(const bool staged, StageHasRows(archived));
  CB_ASSIGN(const auto unfinished, ledger.Unfinished());
  // If the watermark is lost, only the rows themselves can show whether an open move was published.
  const auto in_doubt = [&](const LedgerEntry& entry) {
    return ExpectsStagedRows(entry) ||
           (watermark_lost && entry.IsBatch() && entry.state == states::kOpen);
  };
  const bool source_lost = !staged && unfinished.size() == 1 && in_doubt(unfinished[0]);
  if ((!unfinished.empty() && !source_lost) || watermark.hides_marked_rows()) {
    if (!watermark_lost) return Refuse("a move is unfinished; run it again first");
    servers.observer().Note("a move is unfinished; run it again next");
    return servers.RunStep(
        {"accept", names.watermark.Shown(), "rebuild " + names.watermark.Shown()},
        [&] { return archived.Overwrite({}, watermark); });
  }
  if (staged) {
    return Refuse(
        fmt::format("{} has rows of a move that the ledger has lost; put them back into {}, delete "
                    "those that are in {} too, and drop it",
                    names.stage.Shown(), names.hot.Shown(), names.cold.Shown()));
  }
  return AcceptRows(archived, ledger, watermark, source_lost ? &unfinished.front() : nullptr);
}

}  // namespace coldbase::tiering
