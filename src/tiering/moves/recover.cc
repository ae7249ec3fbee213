#include "tiering/moves/recover.h"

#include "tiering/archived_table/row_sample.h"
#include "tiering/archived_table/views.h"
#include "tiering/moves/cold_removal.h"
#include "tiering/moves/retire.h"
#include "tiering/moves/stage.h"

namespace coldbase::tiering {
namespace {

// Undoes a move that has not reached its commit point, and has no rows in the staging table.
Status RollBackMove(ArchivedTable& archived, const LedgerEntry& entry) {
  if (ExpectsStagedRows(entry)) return StageLost(archived, entry);
  if (entry.kind == kinds::kPartition) CB_TRY(DropStage(archived));
  return entry.IsBatch() ? archived.DiscardBatch(entry) : RollBackColdRemoval(archived, entry);
}

}  // namespace

Status RecoverUnfinishedMoves(ArchivedTable& archived) {
  Servers& servers = archived.servers();
  if (!archived.has_cold()) return {};
  CB_ASSIGN(const auto unfinished, archived.ledger().Unfinished());

  // V1. OpenCold has compared this server with the ownership record. If there is no record, only
  // the cold rows can show that this server has lost moves.
  if (servers.execute() && !archived.ownership().recorded())
    CB_TRY(archived.CheckNoUnknownBatch(unfinished));

  // V2. Finish a removal that has committed.
  if (archived.watermark().hides_marked_rows()) {
    CB_TRY(servers.RunStep(
        {"finish", "", "finish taking rows out of " + archived.names().cold.Shown()},
        [&] { return FinishColdRemoval(archived); }));
  }

  // V3. Finish a rotation whose rows have left the hot table, and roll back any other move.
  for (const LedgerEntry& entry : unfinished) {
    CB_ASSIGN(const bool staged, IsStaged(archived, entry));
    if (staged || entry.state == states::kStored) {
      CB_TRY(servers.RunMoveStep(
          {"retire_partition", entry.partition, "finish retiring partition " + entry.partition},
          [&] { return FinishPartition(archived, entry); }));
    } else {
      CB_TRY(servers.RunStep({"undo", entry.kind, "roll back a move that was cut short"},
                             [&] { return RollBackMove(archived, entry); }));
    }
  }

  // V4. No batch may be left above the watermark.
  return servers.execute() ? archived.CheckNothingHidden() : Status();
}

Status PrepareArchive(ArchivedTable& archived, const ColdDesign& design,
                      const std::string& time_column) {
  CB_TRY(archived.OpenCold());
  const bool had_cold = archived.has_cold();
  CB_TRY(RecoverUnfinishedMoves(archived));
  CB_TRY(archived.EnsureTables(design, time_column));
  CB_TRY(archived.RecordOwner());
  CB_TRY(RowSample::Record(archived));
  // If the cold table was dropped while still empty, a partition may be waiting in the staging
  // table. The first recovery could do nothing without a cold table, which has now been created
  // again.
  if (!had_cold) CB_TRY(RecoverUnfinishedMoves(archived));
  return EnsureViews(archived);
}

}  // namespace coldbase::tiering
