#include "tiering/takeover.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/crash_point.h"
#include "base/text.h"
#include "sql_client/values.h"
#include "tiering/archived_table/cold_schema.h"
#include "tiering/archived_table/set_aside.h"
#include "tiering/audit.h"
#include "tiering/moves/cold_removal.h"
#include "tiering/moves/merge_rows.h"
#include "tiering/moves/recover.h"
#include "tiering/moves/stage.h"
#include "tiering/servers/tier_status.h"
#include "tiering/tiered/expired_copy.h"

namespace coldbase::tiering {
namespace {

Step TakeoverStep(const ArchiveNames& names) {
  return {"takeover", names.cold.Shown(), "make this server the owner of " + names.cold.Shown()};
}

// The hot table was dropped or renamed. Its archive is taken over all the same, because `relink`
// works only for the owner.
Status TakeOverWithoutTable(Servers& servers, const ArchiveNames& names) {
  CB_ASSIGN(const auto watermark, Watermark::Read(servers.hot(), names));
  if (!watermark) return Fail(ErrorCode::kNoSuchTable, "there is no such table");
  CB_TRY(servers.Use(names.hot.database));
  CB_TRY(servers.CheckReadyToMove({names.ledger}));
  CB_ASSIGN(sql::Connection* const cold, servers.Cold());
  RunLock lock;
  if (servers.execute()) CB_TRY(lock.Take(servers, *cold, names.cold));
  CB_ASSIGN(const bool has_cold, sql::Exists(*cold, names.cold));
  CB_ASSIGN(Ownership ownership, Ownership::Load(servers, names, watermark->archive_id));
  CB_ASSIGN(const bool needed, ownership.NeedsTakeover(*watermark));
  if (!has_cold || !needed) return {};
  CB_ASSIGN(const bool behind, ownership.IsBehind(*watermark));
  if (behind) {
    return Refuse(names.cold.Shown() +
                  " has had moves that this server does not know, and the table that they must be "
                  "compared with is missing; give it its name back, and run again");
  }
  return servers.RunStep(TakeoverStep(names), [&]() -> Status {
    CB_TRY(ownership.BeginTakeover());
    return ownership.FinishTakeover(*watermark);
  });
}

Status MergeAndReport(ArchivedTable& archived, const sql::TableName& source) {
  MergeResult done;
  const auto merge = [&]() -> Result<std::int64_t> {
    CB_ASSIGN(done, MergeIntoColdTable(archived, source));
    return done.rows;
  };
  CB_TRY(archived.servers().RunMoveStep(
      {"reinstate", source.Shown(),
       fmt::format("add the rows of {} that are neither hot nor cold to {}", source.Shown(),
                   archived.names().cold.Shown())},
      merge));
  // Conflicting rows are safe in the side table, so this reports them and goes on.
  if (done.conflicts > 0)
    archived.servers().observer().Failed(ConflictsRemain(source, done.conflicts).value());
  return {};
}

// One ledger serves a whole database. If only one table and its watermark are restored from a
// backup, the ledger still counts the later batches. Their rows have just been set aside and will
// come back as a new batch, so the old entries are zeroed to avoid counting them twice.
Status WriteOffUnmatchedBatches(ArchivedTable& archived) {
  Ledger ledger = archived.ledger();
  const std::string above_watermark = fmt::format("state = 'done' AND cold_rows > 0 AND entry > {}",
                                                  archived.watermark().last_batch);
  CB_ASSIGN(const std::int64_t counted, ledger.Total("SUM(cold_rows)", above_watermark));
  if (counted == 0) return {};
  CB_ASSIGN(
      const std::int64_t set_aside,
      archived.cold_server().Number("SELECT COUNT(*) FROM " + archived.names().unmatched.Quoted()));
  // Fewer rows were set aside than the ledger counts. The entries stay, so that `verify` keeps
  // reporting the loss.
  if (set_aside < counted) return {};
  CB_ASSIGN(std::vector<LedgerEntry> batches, ledger.Select(above_watermark));
  for (LedgerEntry& batch : batches) {
    batch.cold = {};
    CB_TRY(ledger.Save(batch));
  }
  return {};
}

// The rows of moves that this server does not know may still be hot here, or may exist nowhere
// else. Only a comparison by key can tell. Unfinished moves are recovered first, because the
// comparison does not look at the staging table.
Status MergeUnmatchedRows(ArchivedTable& archived) {
  const ArchiveNames& names = archived.names();
  if (archived.servers().execute()) CB_TRY(WriteOffUnmatchedBatches(archived));
  CB_TRY(RecoverUnfinishedMoves(archived));
  if (archived.hot().key() != nullptr) return MergeAndReport(archived, names.unmatched);
  archived.servers().observer().Failed(
      Refuse(fmt::format(
                 "without a key, it cannot be told which rows of {0} are hot here too; "
                 "once it has only the others, run `coldbase reinstate {1} --from {0} --execute`",
                 names.unmatched.Shown(), names.hot.Shown()))
          .value());
  return {};
}

// The previous owner may have restored or expired rows that this server still takes for cold.
// `returned` rows have just come back from batches that this server did not know.
Status CheckNoRowsGone(ArchivedTable& archived, std::int64_t returned) {
  if (archived.watermark().hides_marked_rows()) return {};
  const ArchiveNames& names = archived.names();
  CB_ASSIGN(const std::int64_t expected, archived.ledger().Total("SUM(cold_rows)"));
  CB_ASSIGN(const std::int64_t rows, archived.cold_server().Number(fmt::format(
                                         "SELECT COUNT(*) FROM {} WHERE {}", names.cold.Quoted(),
                                         archived.watermark().VisibleRows())));
  if (rows >= expected) return {};
  // Rows that were restored and then moved again are missing from their first batch, and are among
  // those that came back. The ledger has no keys, so it cannot tell how many those are.
  const std::int64_t max_lost = expected - rows;
  const std::string amount =
      returned == 0 ? FormatCount(max_lost, "row")
                    : fmt::format("between {} and {} rows",
                                  std::max<std::int64_t>(max_lost - returned, 0), max_lost);
  return Fail(
      ErrorCode::kMissing,
      fmt::format(
          "{0} lacks {1} that this server's ledger counts, as when they were restored or "
          "expired later; `coldbase undrop` on the cold server lists them as {2}_removed_N "
          "until hbase_drop_retention has passed; undrop and reinstate those tables, or use "
          "a backup, and then run `coldbase verify {3} --accept --execute`",
          names.cold.Shown(), amount, names.cold.table, names.hot.Shown()));
}

// Returns an SQL condition for the cold rows that this server's ledger does not explain.
Result<std::string> UnknownRows(ArchivedTable& archived, bool changes_owner) {
  const Watermark& watermark = archived.watermark();
  CB_ASSIGN(const bool behind, archived.ownership().IsBehind(watermark));
  // This server may have committed a removal whose marked rows are not deleted yet. If it is also
  // behind, the marks may instead be those of a later restore, whose rows it never received. Marked
  // rows then count as unknown, so that they are set aside and not deleted.
  const bool marks_are_known = !(watermark.hides_marked_rows() && behind);

  // The previous owner may have finished a batch that is unfinished here, with other rows in it.
  // But once the unknown rows have been set aside, such a batch is this takeover's own work.
  const Result<bool> set_aside =
      archived.cold_server().HasRows("SELECT 1 FROM " + archived.names().unmatched.Quoted());
  if (changes_owner && (behind || !set_aside.value_or(false)))
    return archived.UnknownBatches(marks_are_known, {});
  CB_ASSIGN(const auto unfinished, archived.ledger().Unfinished());
  return archived.UnknownBatches(marks_are_known, unfinished);
}

Status TakeOverArchive(ArchivedTable& archived) {
  Servers& servers = archived.servers();
  const ArchiveNames& names = archived.names();
  sql::Connection& cold = archived.cold_server();
  Ownership& ownership = archived.ownership();
  CB_ASSIGN(const bool needed, ownership.NeedsTakeover(archived.watermark()));
  CB_ASSIGN(const std::string unknown, UnknownRows(archived, needed));
  CB_ASSIGN(
      const std::uint64_t unknown_rows,
      cold.Number(fmt::format("SELECT COUNT(*) FROM {} WHERE {}", names.cold.Quoted(), unknown)));
  if (!needed && unknown_rows == 0) return {};

  const auto claim = [&]() -> Status {
    CB_TRY(ownership.BeginTakeover());
    CrashPoint("claimed");
    return archived.watermark().hides_marked_rows() ? Status() : ClearRemovalMarks(archived);
  };
  CB_TRY(servers.RunStep(TakeoverStep(names), claim));
  if (unknown_rows > 0) {
    const auto set_aside = [&] {
      return MoveToSideTable({cold, archived.cold(), unknown}, names.unmatched);
    };
    CB_TRY(servers.RunStep(
        {"set_aside", names.unmatched.Shown(),
         "move the cold rows that this server does not know to " + names.unmatched.Shown(),
         unknown_rows},
        set_aside));
    CrashPoint("set-aside");
  }
  if (servers.execute()) CB_TRY(archived.RecordPosition());
  CB_ASSIGN(const bool has_unmatched, sql::Exists(cold, names.unmatched));
  const std::int64_t known_batch = archived.watermark().last_batch;
  if (has_unmatched || unknown_rows > 0) CB_TRY(MergeUnmatchedRows(archived));
  if (servers.execute()) CB_TRY(ownership.FinishTakeover(archived.watermark()));
  CB_ASSIGN(
      const std::int64_t returned,
      archived.ledger().Total("SUM(cold_rows)", fmt::format("entry > {} AND subject LIKE '{}%'",
                                                            known_batch, kReinstated)));
  return CheckNoRowsGone(archived, returned);
}

// For a missing watermark or ledger: returns a watermark that covers the batches which the hot side
// knows, so that all later batches can be treated as unknown. A backup from before the first move
// has neither table, and knows no batch. Returns nullopt if no batch is unknown, or if there is an
// unfinished move that only `verify --accept` can resolve.
Result<std::optional<Watermark>> WatermarkOfKnownBatches(ArchivedTable& archived) {
  Watermark watermark = archived.watermark();
  watermark.archive_id = *ArchiveIdOf(archived.cold());
  const Ledger ledger(archived.servers().hot(), archived.names(), watermark.archive_id);
  CB_ASSIGN(const bool staged, StageHasRows(archived));
  CB_ASSIGN(const auto unfinished, ledger.Unfinished());
  if (staged || !unfinished.empty()) return std::nullopt;
  if (!archived.has_watermark()) {
    CB_ASSIGN(watermark.last_batch, ledger.Total("MAX(entry)", kPublishedBatches));
    if (watermark.last_batch == 0) return watermark;
  }
  CB_ASSIGN(const bool comparable,
            archived.cold_server().Number(
                fmt::format("SELECT IFNULL(MIN({0}) >= 0 AND MAX({0}) > {1}, 0) FROM {2}", kBatch,
                            watermark.last_batch, archived.names().cold.Quoted())));
  return comparable ? std::optional(watermark) : std::nullopt;
}

Status TakeOverWithNewWatermark(ArchivedTable& archived, const Watermark& watermark) {
  const ArchiveNames& names = archived.names();
  const auto create = [&]() -> Status {
    CB_TRY(archived.Overwrite({}, watermark));
    return archived.ReadWatermark();
  };
  CB_TRY(archived.servers().RunStep(
      {"create_table", names.watermark.Shown(), "create " + names.watermark.Shown()}, create));
  // In a dry run the watermark has not been created, so every batch would seem unknown.
  if (!archived.servers().execute() && watermark.last_batch > archived.watermark().last_batch) {
    archived.servers().observer().Note(fmt::format(
        "the batches after {} will be compared with the hot rows", watermark.last_batch));
    return {};
  }
  CB_TRY(TakeOverArchive(archived));
  // A backup that lacks the watermark may lack the views too.
  return archived.servers().execute() ? PrepareArchive(archived, {}, "") : Status();
}

}  // namespace

Status TakeOver(Servers& servers, const sql::TableName& name) {
  CB_ASSIGN(const bool exists, sql::Exists(servers.hot(), name));
  if (!exists) return TakeOverWithoutTable(servers, ArchiveNames(name));
  CB_ASSIGN(const auto archived, ArchivedTable::Open(servers, name, /*to_change=*/true));
  CB_TRY(archived->FindColdOfAnyOwner());
  // OpenCold fails if a cold table should exist, and otherwise there is nothing to take over.
  if (!archived->has_cold()) return archived->OpenCold();
  const ArchiveNames& names = archived->names();
  if (archived->has_watermark() &&
      ArchiveIdOf(archived->cold()) != archived->watermark().archive_id) {
    return Refuse(fmt::format(
        "{0} belongs to another cold table than {1}; check --cold-defaults-file, or drop {0} if "
        "that really is the table's history",
        names.watermark.Shown(), names.cold.Shown()));
  }
  CB_ASSIGN(const bool has_ledger, sql::Exists(servers.hot(), names.ledger));
  if (archived->has_watermark() && has_ledger) return TakeOverArchive(*archived);
  CB_ASSIGN(const auto watermark, WatermarkOfKnownBatches(*archived));
  // If the watermark exists and the ledger is lost, the checksums are gone, and only `verify
  // --accept` can compute them again.
  if (!watermark || archived->has_watermark()) {
    servers.observer().Note(fmt::format(
        "the watermark table or the ledger is missing; finish the takeover with `coldbase verify "
        "{} --accept --execute`",
        names.hot.Shown()));
  }
  if (watermark) return TakeOverWithNewWatermark(*archived, *watermark);
  return servers.RunStep(TakeoverStep(names),
                         [&] { return archived->ownership().BeginTakeover(); });
}

Status Reinstate(Servers& servers, const sql::TableName& name, const sql::TableName& source) {
  CB_ASSIGN(const bool tiered, IsTiered(servers.hot(), name));
  CB_ASSIGN(const bool from_tiered, IsExpiredCopy(servers.hot(), source));
  if (tiered || from_tiered) {
    CB_ASSIGN(const std::string advice, HowToPutRowsBack(servers.hot(), name, source));
    return Fail(ErrorCode::kUnsupported, "SQL puts the rows of a tiered table back; " + advice);
  }
  CB_ASSIGN(const auto archived, ArchivedTable::Open(servers, name, /*to_change=*/true));
  CB_TRY(archived->OpenCold());
  if (!archived->has_cold()) return Refuse("no rows have been moved from this table");
  CB_ASSIGN(const bool exists, sql::Exists(archived->cold_server(), source));
  if (!exists) {
    return Fail(ErrorCode::kNoSuchTable,
                source.Shown() + " is not on the cold server; `coldbase undrop` it there first");
  }
  CB_TRY(PrepareArchive(*archived, {}, ""));
  return MergeAndReport(*archived, source);
}

}  // namespace coldbase::tiering
