#include "tiering/tier.h"

#include "tiering/conversion.h"
#include "tiering/tiered/batches.h"
#include "tiering/tiered/former_tiering.h"
#include "tiering/tiered/free_space.h"
#include "tiering/tiered/mark.h"

namespace coldbase::tiering {

Status TierTable(Servers& servers, const sql::TableName& name) {
  CB_ASSIGN(const auto table, TieredTable::Open(servers, name, /*to_change=*/true));
  CB_ASSIGN(const bool has_archive, HasArchive(servers.hot(), name));
  if (has_archive) return ConvertToTiered(*table);
  if (table->tiered()) servers.observer().Note("it is tiered already");
  return MarkAsTiered(*table);
}

Status UntierTable(Servers& servers, const sql::TableName& name) {
  CB_ASSIGN(const auto table, TieredTable::Open(servers, name, /*to_change=*/true));
  if (!table->tiered()) {
    servers.observer().Note("it is not tiered");
    return {};
  }
  CB_TRY(CheckHasNoArchive(servers.hot(), name));
  servers.observer().Note(
      "remove the table from your policy: with `tiered = true` the next rotation tiers it again, "
      "and without that it refuses the table");
  CB_ASSIGN(const std::uint64_t rows, table->Count(Tier::kCold, {}));
  if (rows > 0) {
    CB_TRY(CheckRoomForHotRows(*table, rows));
    CB_TRY(table->local().RunMoveStep({"restore_rows", "", "restore every cold row", rows},
                                      [&] { return MoveRows(*table, {}, Tier::kHot); }));
  }
  // A snapshot from before the rows came back finds them only in the cold part.
  if (servers.execute()) {
    CB_ASSIGN(const bool ended, AwaitOpenTransactions(servers, servers.limits().max_pause));
    if (!ended) {
      return Fail(ErrorCode::kLockTimeout,
                  "the rows are back, but a long transaction may still need their cold copies; run "
                  "again when it has ended");
    }
  }
  if (!table->records().OfKind(record_kinds::kHold).empty())
    servers.observer().Note("the table's holds stay until you end them with `coldbase release`");
  CB_TRY(RecordUntiering(*table));
  return RemoveTierMark(*table);
}

}  // namespace coldbase::tiering
