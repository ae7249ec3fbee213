#include "tiering/relink.h"

#include <fmt/core.h>

#include <array>

#include "base/crash_point.h"
#include "tiering/archived_table/archived_table.h"
#include "tiering/archived_table/cold_schema.h"
#include "tiering/moves/recover.h"
#include "tiering/servers/tier_status.h"
#include "tiering/tiered/holds.h"
#include "tiering/tiered/mark.h"

namespace coldbase::tiering {
namespace {

// One archive that is to be renamed.
struct Relocation {
  ArchiveNames from;
  ArchiveNames to;
  Watermark watermark;
  Ownership ownership;
  TableIds table_ids;  // The InnoDB ids of the hot table that the archive belongs to.

  bool changes_database() const { return from.hot.database != to.hot.database; }
};

Result<std::optional<Relocation>> PlanRelocation(Servers& servers, const ArchiveNames& from,
                                                 const ArchiveNames& to) {
  CB_ASSIGN(const auto watermark, Watermark::Read(servers.hot(), from));
  if (!watermark) return std::nullopt;
  CB_ASSIGN(const Ownership ownership, Ownership::Load(servers, from, watermark->archive_id));
  CB_TRY(ownership.Check(*watermark));
  return Relocation{from, to, *watermark, ownership, ownership.table_ids()};
}

// Returns the clauses of a RENAME TABLE that swap the two names. Either table may be missing.
Result<std::string> Exchange(sql::Connection& server, const sql::TableName& one,
                             const sql::TableName& other) {
  CB_ASSIGN(const bool has_one, sql::Exists(server, one));
  CB_ASSIGN(const bool has_other, sql::Exists(server, other));
  if (has_one && has_other) {
    return fmt::format("{0} TO {2}, {1} TO {0}, {2} TO {1}", one.Quoted(), other.Quoted(),
                       sql::TableName{one.database, "coldbase_relink"}.Quoted());
  }
  if (has_one) return one.Quoted() + " TO " + other.Quoted();
  return has_other ? other.Quoted() + " TO " + one.Quoted() : "";
}

Result<bool> IsColdTableOf(sql::Connection& cold, const sql::TableName& name,
                           const Watermark& watermark) {
  CB_ASSIGN(const bool exists, sql::Exists(cold, name));
  if (!exists) return false;
  CB_ASSIGN(const sql::Table table, sql::Describe(cold, name));
  return ArchiveIdOf(table) == watermark.archive_id;
}

// An earlier run may have renamed the cold tables already, which their archive ids show.
Status RenameColdTables(Servers& servers, sql::Connection& cold,
                        std::span<const Relocation> moves) {
  for (const Relocation& move : moves) {
    CB_ASSIGN(const bool has_old_name, IsColdTableOf(cold, move.from.cold, move.watermark));
    if (!has_old_name) continue;
    CB_ASSIGN(const std::string renames, Exchange(cold, move.from.cold, move.to.cold));
    return RunDdl(servers, cold, move.from.cold, "RENAME TABLE " + renames);
  }
  return {};
}

// Copies the ledger entries and the ownership record to the new name. ABS also matches the
// RowSample, which is stored under the negated archive id.
Status CopyRecords(Servers& servers, const Relocation& move) {
  if (move.changes_database()) {
    CB_TRY(Ledger::Create(servers.hot(), move.to));
    CB_TRY(servers.hot().Run(fmt::format(
        "REPLACE INTO {} SELECT * FROM {} WHERE ABS(archive_id) = {}", move.to.ledger.Quoted(),
        move.from.ledger.Quoted(), move.watermark.archive_id)));
  }
  return move.ownership.CopyTo(move.to, move.watermark, move.table_ids);
}

Status RemoveOldRecords(Servers& servers, Relocation& move) {
  CB_TRY(servers.hot().Run(fmt::format("UPDATE {} SET table_name = {} WHERE ABS(archive_id) = {}",
                                       move.to.ledger.Quoted(), sql::QuoteText(move.to.hot.table),
                                       move.watermark.archive_id)));
  if (!move.changes_database()) return {};
  CB_TRY(servers.hot().Run(fmt::format("DELETE FROM {} WHERE ABS(archive_id) = {}",
                                       move.from.ledger.Quoted(), move.watermark.archive_id)));
  return move.ownership.Remove();
}

// Renaming the watermarks is the commit point. Every step before it can be repeated after a kill.
Status Relocate(Servers& servers, sql::Connection& cold, std::span<Relocation> moves) {
  sql::Connection& hot = servers.hot();
  const ArchiveNames& from = moves.front().from;
  const ArchiveNames& to = moves.front().to;
  for (const Relocation& move : moves) {
    CB_TRY(servers.CheckColdReady(move.to.cold.database));
    CB_TRY(CopyRecords(servers, move));
    if (servers.two_servers()) continue;
    CB_TRY(RunDdl(servers, hot, move.from.all,
                  fmt::format("DROP VIEW IF EXISTS {}, {}, {}", move.from.all.Quoted(),
                              move.from.cold_rows.Quoted(), move.from.moving_rows.Quoted())));
  }
  CB_TRY(RenameColdTables(servers, cold, moves));
  CrashPoint("cold-renamed");
  CB_ASSIGN(const std::string watermarks, Exchange(hot, from.watermark, to.watermark));
  CB_ASSIGN(const std::string stages, Exchange(hot, from.stage, to.stage));
  CB_TRY(
      RunDdl(servers, hot, from.watermark,
             fmt::format("RENAME TABLE {}{}{}", watermarks, stages.empty() ? "" : ", ", stages)));
  for (Relocation& move : moves) CB_TRY(RemoveOldRecords(servers, move));
  return {};
}

// Returns the archive that was asked for and, if the new name has one already, the archive that it
// displaces.
Result<std::vector<Relocation>> PlanRelink(Servers& servers, sql::Connection& cold,
                                           const ArchiveNames& from, const ArchiveNames& to) {
  CB_ASSIGN(auto wanted, PlanRelocation(servers, from, to));
  CB_ASSIGN(auto displaced, PlanRelocation(servers, to, from));
  if (!wanted) return Refuse("there is no history under the name " + from.hot.Shown());
  CB_ASSIGN(const InnoDbCatalog catalog, InnoDbCatalog::Read(servers.hot()));
  wanted->table_ids = catalog.IdsOf(to.hot);
  if (displaced && Overlap(displaced->table_ids, wanted->table_ids)) {
    return Refuse(
        fmt::format("the table has cold rows of its own in {}, and two histories cannot be joined",
                    to.cold.Shown()));
  }
  CB_ASSIGN(const bool has_old_name, IsColdTableOf(cold, from.cold, wanted->watermark));
  CB_ASSIGN(const bool renamed, IsColdTableOf(cold, to.cold, wanted->watermark));
  if (!has_old_name && !renamed && wanted->watermark.last_batch > 0) {
    return Fail(
        ErrorCode::kMissing,
        from.cold.Shown() + " is missing or not this history's; check --cold-defaults-file");
  }
  CB_ASSIGN(const bool name_taken, sql::Exists(cold, to.cold));
  if (name_taken && !renamed && !displaced)
    return Fail(ErrorCode::kAlreadyExists, to.cold.Shown() + " is in the way; rename it");
  std::vector<Relocation> moves{std::move(*wanted)};
  if (displaced) moves.push_back(std::move(*displaced));
  return moves;
}

Status MoveArchive(Servers& servers, const ArchiveNames& from, const ArchiveNames& to) {
  CB_TRY(servers.Use(to.hot.database));
  CB_TRY(sql::Describe(servers.hot(), to.hot));
  CB_ASSIGN(sql::Connection* const cold, servers.Cold());
  std::array<RunLock, 4> locks;
  if (servers.execute()) {
    CB_TRY(locks[0].Take(servers, servers.hot(), from.hot));
    CB_TRY(locks[1].Take(servers, servers.hot(), to.hot));
    CB_TRY(locks[2].Take(servers, *cold, from.cold));
    CB_TRY(locks[3].Take(servers, *cold, to.cold));
  }
  CB_TRY(servers.CheckReadyToMove(to.Tables(!servers.two_servers())));
  CB_ASSIGN(std::vector<Relocation> moves, PlanRelink(servers, *cold, from, to));
  const std::string text =
      fmt::format(fmt::runtime(moves.size() == 1 ? "move the history of {} to {}"
                                                 : "exchange the histories of {} and {}"),
                  from.hot.Shown(), to.hot.Shown());
  CB_TRY(servers.RunStep({"relink", from.hot.Shown(), text},
                         [&] { return Relocate(servers, *cold, moves); }));
  if (!servers.execute()) return {};
  for (const Relocation& move : moves) {
    CB_ASSIGN(const bool exists, sql::Exists(servers.hot(), move.to.hot));
    if (!exists) continue;
    CB_ASSIGN(const auto archived, ArchivedTable::Open(servers, move.to.hot, /*to_change=*/true));
    CB_TRY(archived->OpenCold());
    if (archived->has_cold()) CB_TRY(PrepareArchive(*archived, {}, ""));
  }
  return {};
}

}  // namespace

Status Relink(Servers& servers, const sql::TableName& name,
              const std::optional<sql::TableName>& from) {
  CB_ASSIGN(const sql::TableName old_name, servers.Resolve(from.value_or(name)));
  CB_ASSIGN(const bool tiered, IsTiered(servers.hot(), name));
  CB_ASSIGN(const bool has_archive, HasArchive(servers.hot(), old_name));
  if (tiered && (!has_archive || old_name == name)) {
    CB_ASSIGN(const auto table, TieredTable::Open(servers, name, /*to_change=*/true));
    return RelinkHolds(*table, old_name);
  }
  if (old_name != name) return MoveArchive(servers, ArchiveNames(old_name), ArchiveNames(name));
  CB_ASSIGN(const auto archived, ArchivedTable::Open(servers, name, /*to_change=*/true));
  archived->IgnoreRenames();
  CB_TRY(archived->OpenCold());
  const std::string text = archived->has_watermark()
                               ? "keep the history under this name for this table"
                               : "start a new history for this table";
  return servers.RunStep({"relink", name.Shown(), text}, [&] {
    return archived->has_cold() ? archived->RecordOwner() : archived->EnsureWatermark("");
  });
}

}  // namespace coldbase::tiering
