#include "tiering/conversion.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/crash_point.h"
#include "base/text.h"
#include "tiering/archived_table/cold_schema.h"
#include "tiering/archived_table/new_columns.h"
#include "tiering/archived_table/ownership.h"
#include "tiering/archived_table/partitioning.h"
#include "tiering/archived_table/views.h"
#include "tiering/audit.h"
#include "tiering/moves/copy_to_hot.h"
#include "tiering/moves/partitions.h"
#include "tiering/tiered/former_tiering.h"
#include "tiering/tiered/mark.h"

namespace coldbase::tiering {
namespace {

// Until a replica has converted too, its `t` lacks the cold rows, and it would stop at the first
// change to one of them. A replica that converts alone lacks the tables that its primary moves to.
Status CheckConvertsEverywhere(Servers& servers) {
  if (servers.options().converts_everywhere) return {};
  CB_ASSIGN(bool replicated, servers.IsReplica());
  CB_ASSIGN(const bool logs, servers.hot().Number("SELECT @@log_bin"));
  if (logs && !replicated) {
    const auto replicas = servers.hot().Query("SHOW SLAVE HOSTS");
    if (!replicas) return WithContext("cannot check for replicas", replicas.error());
    replicated = !replicas->empty();
  }
  if (!replicated && servers.options().replicas.empty()) return {};
  return Refuse(
      "the server has replicas or is one, and each must convert the table at the same point; stop "
      "the rotation and the writes to the table, and then run this with --convert-everywhere on "
      "the primary, and on each replica once it has caught up");
}

// C1.
Status CheckArchiveIsSound(ArchivedTable& archived) {
  const std::string name = archived.names().hot.Shown();
  CB_ASSIGN(const auto unfinished, archived.ledger().Unfinished());
  if (!unfinished.empty() || archived.watermark().hides_marked_rows())
    return Refuse("a move is unfinished; first repeat the command that began it");
  const Result<sql::Columns> missing = PlanNewColumns(archived, archived.hot());
  if (!missing) return WithContext("a rotation must first align the cold table", missing.error());
  if (!missing->empty()) {
    return Refuse(fmt::format("{} lacks the column {}; first run the rotation, which adds it",
                              archived.names().cold.Shown(),
                              sql::QuoteName(missing->front().name)));
  }
  CB_TRY(ColumnsToRestore(archived.hot(), archived.cold()));
  CB_ASSIGN(const Audit audit, AuditColdRows(archived, archived.ledger(), "TRUE"));
  if (audit.differences.empty() && audit.last_batch <= archived.watermark().last_batch) return {};
  return Fail(
      ErrorCode::kCorrupt,
      fmt::format("the cold rows do not agree with the ledger; see `coldbase verify {}`", name));
}

// C2. A RANGE table's first partition takes all earlier values, so it needs no other.
Status AddRetiredPartitions(TieredTable& table, std::span<const LedgerEntry> batches) {
  Servers& servers = table.servers();
  CB_ASSIGN(const sql::Partitioning found, sql::PartitioningOf(servers.hot(), table.name()));
  if (!found.method.starts_with("LIST")) return {};
  std::vector<std::string> added;
  for (const LedgerEntry& batch : batches) {
    if (batch.partition.empty() || std::ranges::count(added, batch.partition) > 0) continue;
    added.push_back(batch.partition);
    CB_ASSIGN(const Partitions partitions,
              Partitions::Of(servers, table.definition(), std::nullopt));
    const std::optional<Period> period = partitions.scheme.Read(batch.partition, batch.bound);
    if (!period || partitions.Find(batch.partition) != nullptr) continue;
    CB_ASSIGN(const bool replica, servers.IsReplica());
    if (replica) {
      return Refuse(
          fmt::format("the cold rows need partition {}; convert the primary first, and let "
                      "this replica catch up",
                      period->name));
    }
    CB_TRY(servers.RunStep({"add_partition", period->name, "add partition " + period->name}, [&] {
      return AddPartitions(servers, table.name(), partitions, {&*period, 1});
    }));
  }
  return {};
}

// While the table has a cold table, its holds are those in the ledger. So this removes the copies
// that a conversion has saved under the id `tier`, and leaves any other hold.
Status RemoveCopiedHolds(TieredTable& table, const std::string& tier,
                         std::span<const LedgerEntry> originals) {
  for (const TierRecord& hold : table.records().OfKind(record_kinds::kHold)) {
    const auto is_original = [&](const LedgerEntry& entry) {
      return entry.partition == hold.partition && entry.subject == hold.subject &&
             entry.held_keys == hold.held_keys;
    };
    if (hold.tier == tier && std::ranges::any_of(originals, is_original))
      CB_TRY(table.records().Remove(hold));
  }
  return {};
}

Status UndoMark(TieredTable& table, ArchivedTable& archived) {
  const std::string tier = table.status().id;
  CB_ASSIGN(const auto holds, archived.ledger().Holds());
  if (table.records().OfKind(record_kinds::kHold).size() > holds.size())
    CB_TRY(RecordUntiering(table));
  // If the engine has adopted the rows after all, it refuses this, and the copies stay.
  CB_TRY(RemoveTierMark(table));
  return RemoveCopiedHolds(table, tier, holds);
}

// C3.
Status CarryRecordsOver(TieredTable& table, ArchivedTable& archived,
                        std::span<const LedgerEntry> batches) {
  TierRecords& records = table.records();
  CB_TRY(records.ClearFigures());
  CB_ASSIGN(const auto holds, archived.ledger().Holds());
  CB_TRY(RemoveCopiedHolds(table, table.status().id, holds));
  for (const LedgerEntry& hold : holds)
    CB_TRY(records.Save({record_kinds::kHold, hold.partition, hold.subject, hold.held_keys}));

  CB_ASSIGN(const sql::Partitioning found, sql::PartitioningOf(table.local().hot(), table.name()));
  std::map<std::string, TierRecord> moved;
  for (const LedgerEntry& batch : batches) {
    const bool defined =
        std::ranges::count(found.partitions, batch.partition, &sql::Partition::name) > 0;
    TierRecord& record = moved[defined ? batch.partition : ""];
    record.rows += batch.cold.rows;
    record.hot_bytes += static_cast<double>(batch.hot_bytes) * batch.cold.rows /
                        std::max(batch.moved_rows, batch.cold.rows);
  }
  for (const auto& [partition, sum] : moved)
    CB_TRY(records.Save({record_kinds::kMoved, partition, "", "", sum.rows, sum.hot_bytes}));
  return {};
}

// C4.
Result<std::int64_t> AdoptColdTable(TieredTable& table, ArchivedTable& archived) {
  const ArchiveNames& names = archived.names();
  CrashPoint("adopting");
  std::int64_t rows = 0;
  const Status adopted = table.WithRetries([&]() -> Status {
    CB_ASSIGN(rows, table.session().Number(fmt::format(
                        "SELECT coldbase_adopt({}, {}, {}, {})",
                        sql::QuoteText(table.name().database), sql::QuoteText(table.name().table),
                        sql::QuoteText(names.cold.table), sql::QuoteText(names.watermark.table))));
    return {};
  });
  if (adopted) return rows;
  static_cast<void>(UndoMark(table, archived));
  return Fail(adopted.error());
}

// C1 to C4.
Status TakeColdRows(TieredTable& table) {
  CB_ASSIGN(const auto archived,
            ArchivedTable::Open(table.local(), table.name(), /*to_change=*/false));
  CB_TRY(archived->OpenCold());
  if (!archived->has_cold()) return MarkAsTiered(table);
  const ArchiveNames& names = archived->names();
  CB_ASSIGN(const bool has_rows,
            archived->cold_server().HasRows("SELECT 1 FROM " + names.cold.Quoted()));
  CB_TRY(CheckArchiveIsSound(*archived));
  CB_TRY(CheckViewsAreOurs(*archived));
  CB_ASSIGN(const auto batches, archived->ledger().Select("cold_rows > 0"));
  CB_TRY(AddRetiredPartitions(table, batches));
  CB_TRY(MarkAsTiered(table));
  CrashPoint("marked");
  CB_TRY(CarryRecordsOver(table, *archived, batches));
  if (!has_rows) return {};
  CB_ASSIGN(const std::uint64_t rows, archived->ledger().Total("SUM(cold_rows)"));
  table.servers().observer().Note(fmt::format(
      "after the conversion, the application sees the old rows in {} again", table.name().Shown()));
  return table.local().RunMoveStep(
      {"adopt", names.cold.Shown(), fmt::format("make {} the cold part", names.cold.Shown()), rows},
      [&] { return AdoptColdTable(table, *archived); });
}

// Returns nullopt if both the watermark's row and the cold table are gone.
Result<std::optional<std::int64_t>> FindArchiveId(sql::Connection& server,
                                                  const ArchiveNames& names) {
  CB_ASSIGN(const auto watermark, Watermark::Read(server, names));
  if (watermark) return watermark->archive_id;
  CB_ASSIGN(const bool has_cold, sql::Exists(server, names.cold));
  if (!has_cold) return std::nullopt;
  CB_ASSIGN(const sql::Table cold, sql::Describe(server, names.cold));
  return ArchiveIdOf(cold);
}

// C5 and C6.
Status DropArchive(TieredTable& table, const ArchiveNames& names) {
  Servers& local = table.local();
  CrashPoint("adopted");
  // This comes first, because the next steps remove what tells the archive's id.
  CB_ASSIGN(const auto archive_id, FindArchiveId(local.hot(), names));
  if (archive_id) CB_TRY(RemoveOwnershipRecord(local, names, *archive_id));
  // If there were no cold rows to adopt, the watermark still has its row.
  CB_TRY(local.hot().Run("DELETE FROM " + names.watermark.Quoted()));
  CB_ASSIGN(const bool ended, AwaitOpenTransactions(local, local.limits().max_pause));
  if (!ended) {
    return Fail(ErrorCode::kLockTimeout,
                "a long transaction may still read it; run again when that has ended");
  }
  CB_TRY(PointViewsAtTieredTable(local, table.definition()));
  for (const sql::TableName& dropped : {names.cold, names.watermark}) {
    CrashPoint("dropping");
    CB_TRY(RunDdl(local, local.hot(), dropped, "DROP TABLE IF EXISTS " + dropped.Quoted()));
  }
  return {};
}

}  // namespace

Status ConvertToTiered(TieredTable& table) {
  const ArchiveNames names(table.name());
  sql::Connection& server = table.local().hot();
  CB_ASSIGN(const auto watermark, Watermark::Read(server, names));
  CB_ASSIGN(const bool has_watermark_table, sql::Exists(server, names.watermark));
  const bool adopted = table.tiered() && has_watermark_table && !watermark;
  if (!table.tiered()) {
    CB_TRY(CheckCanBeTiered(table.servers(), table.definition()));
    CB_TRY(CheckConvertsEverywhere(table.servers()));
  }
  if (!adopted) CB_TRY(TakeColdRows(table));
  const std::string cold = names.cold.Shown();
  return table.local().RunStep(
      {"drop_table", cold,
       fmt::format("make {} a view of the table, and drop {}", names.all.Shown(), cold)},
      [&] { return DropArchive(table, names); });
}

}  // namespace coldbase::tiering
