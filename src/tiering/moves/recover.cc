#include "tiering/moves/recover.h"

#include "tiering/history/row_sample.h"
#include "tiering/history/views.h"
#include "tiering/moves/retire.h"
#include "tiering/moves/stage.h"
#include "tiering/moves/withdraw.h"

namespace coldbase::tiering {
namespace {

Status Undo(History& history, const Entry& entry) {
  if (NeedsStage(entry)) return StageLost(history, entry);
  if (entry.kind == kinds::kPartition) CB_TRY(DropStage(history));
  return entry.BringsRows() ? history.Discard(entry) : UndoWithdrawal(history, entry);
}

}  // namespace

Status Recover(History& history) {
  Site& site = history.site();
  if (!history.has_cold()) return {};
  CB_ASSIGN(const auto unfinished, history.ledger().Unfinished());
  // Without an owner's record, only the cold rows can show that this server is behind.
  if (site.execute() && !history.ownership().recorded())
    CB_TRY(history.CheckNoUnknownBatch(unfinished));
  if (history.gate().first_batch == 0) {
    CB_TRY(site.Do({"finish", "", "finish taking rows out of " + history.names().cold.Shown()},
                   [&] { return FinishWithdrawal(history); }));
  }
  for (const Entry& entry : unfinished) {
    CB_ASSIGN(const bool staged, IsStaged(history, entry));
    if (staged || entry.state == states::kStored) {
      CB_TRY(site.Move(
          {"retire_partition", entry.partition, "finish retiring partition " + entry.partition},
          [&] { return FinishPartition(history, entry); }));
    } else {
      CB_TRY(site.Do({"undo", entry.kind, "clear away a move that was cut short"},
                     [&] { return Undo(history, entry); }));
    }
  }
  return site.execute() ? history.CheckNothingHidden() : Status();
}

Status Prepare(History& history, const ColdDesign& design, const std::string& time_column) {
  CB_TRY(history.OpenCold());
  const bool had_cold = history.has_cold();
  CB_TRY(Recover(history));
  CB_TRY(history.Establish(design, time_column));
  CB_TRY(history.RecordOwner());
  CB_TRY(RowSample::Record(history));
  // A partition can be staged though the cold table has been dropped, while it was still empty.
  if (!had_cold) CB_TRY(Recover(history));
  return EnsureViews(history);
}

}  // namespace coldbase::tiering
