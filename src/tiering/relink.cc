#include "tiering/relink.h"

#include <fmt/core.h>

#include <array>

#include "base/crash_point.h"
#include "tiering/history/cold_schema.h"
#include "tiering/history/history.h"
#include "tiering/moves/recover.h"

namespace coldbase::tiering {
namespace {

// One history on its way to another name.
struct Relocation {
  Names from;
  Names to;
  Gate gate;
  Ownership ownership;
  TableIds table_ids;  // Of the table that it belongs to.

  bool changes_database() const { return from.hot.database != to.hot.database; }
};

Result<std::optional<Relocation>> PlanRelocation(Site& site, const Names& from, const Names& to) {
  CB_ASSIGN(const auto gate, Gate::Read(site.hot(), from));
  if (!gate) return std::nullopt;
  CB_ASSIGN(const Ownership ownership, Ownership::Load(site, from, gate->archive_id));
  CB_TRY(ownership.Check(*gate));
  return Relocation{from, to, *gate, ownership, ownership.table_ids()};
}

// The part of a RENAME TABLE that has the two names change places. Either table may be missing.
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

Result<bool> IsColdTableOf(sql::Connection& cold, const sql::TableName& name, const Gate& gate) {
  CB_ASSIGN(const bool exists, sql::Exists(cold, name));
  if (!exists) return false;
  CB_ASSIGN(const sql::Table table, sql::Describe(cold, name));
  return ArchiveIdOf(table) == gate.archive_id;
}

// An earlier run may have renamed the cold tables already, which their archive ids show.
Status RenameColdTables(Site& site, sql::Connection& cold, std::span<const Relocation> moves) {
  for (const Relocation& move : moves) {
    CB_ASSIGN(const bool waiting, IsColdTableOf(cold, move.from.cold, move.gate));
    if (!waiting) continue;
    CB_ASSIGN(const std::string renames, Exchange(cold, move.from.cold, move.to.cold));
    return RunDdl(site, cold, move.from.cold, "RENAME TABLE " + renames);
  }
  return {};
}

// The sample of hot rows is in the ledger too, under the negated archive id.
Status CopyRecords(Site& site, const Relocation& move) {
  if (move.changes_database()) {
    CB_TRY(Ledger::Create(site.hot(), move.to));
    CB_TRY(site.hot().Run(fmt::format("REPLACE INTO {} SELECT * FROM {} WHERE ABS(archive_id) = {}",
                                      move.to.ledger.Quoted(), move.from.ledger.Quoted(),
                                      move.gate.archive_id)));
  }
  return move.ownership.CopyTo(move.to, move.gate, move.table_ids);
}

Status RemoveOldRecords(Site& site, Relocation& move) {
  CB_TRY(site.hot().Run(fmt::format("UPDATE {} SET table_name = {} WHERE ABS(archive_id) = {}",
                                    move.to.ledger.Quoted(), sql::QuoteText(move.to.hot.table),
                                    move.gate.archive_id)));
  if (!move.changes_database()) return {};
  CB_TRY(site.hot().Run(fmt::format("DELETE FROM {} WHERE ABS(archive_id) = {}",
                                    move.from.ledger.Quoted(), move.gate.archive_id)));
  return move.ownership.Remove();
}

// Renaming the gates is the commit point. Every step before it can be repeated.
Status Relocate(Site& site, sql::Connection& cold, std::span<Relocation> moves) {
  sql::Connection& hot = site.hot();
  const Names& from = moves.front().from;
  const Names& to = moves.front().to;
  for (const Relocation& move : moves) {
    CB_TRY(site.CheckColdReady(move.to.cold.database));
    CB_TRY(CopyRecords(site, move));
    if (site.two_servers()) continue;
    CB_TRY(RunDdl(site, hot, move.from.all,
                  fmt::format("DROP VIEW IF EXISTS {}, {}, {}", move.from.all.Quoted(),
                              move.from.cold_rows.Quoted(), move.from.moving_rows.Quoted())));
  }
  CB_TRY(RenameColdTables(site, cold, moves));
  CrashPoint("cold-renamed");
  CB_ASSIGN(const std::string gates, Exchange(hot, from.gate, to.gate));
  CB_ASSIGN(const std::string stages, Exchange(hot, from.stage, to.stage));
  CB_TRY(RunDdl(site, hot, from.gate,
                fmt::format("RENAME TABLE {}{}{}", gates, stages.empty() ? "" : ", ", stages)));
  for (Relocation& move : moves) CB_TRY(RemoveOldRecords(site, move));
  return {};
}

// The first is the history that was asked for. The second, if any, is the one that it displaces.
Result<std::vector<Relocation>> PlanRelink(Site& site, sql::Connection& cold, const Names& from,
                                           const Names& to) {
  CB_ASSIGN(auto wanted, PlanRelocation(site, from, to));
  CB_ASSIGN(auto displaced, PlanRelocation(site, to, from));
  if (!wanted) return Refuse("there is no history under the name " + from.hot.Shown());
  CB_ASSIGN(const InnoDbCatalog catalog, InnoDbCatalog::Read(site.hot()));
  wanted->table_ids = catalog.IdsOf(to.hot);
  if (displaced && Overlap(displaced->table_ids, wanted->table_ids)) {
    return Refuse(
        fmt::format("the table has cold rows of its own in {}, and two histories cannot be joined",
                    to.cold.Shown()));
  }
  CB_ASSIGN(const bool waiting, IsColdTableOf(cold, from.cold, wanted->gate));
  CB_ASSIGN(const bool renamed, IsColdTableOf(cold, to.cold, wanted->gate));
  if (!waiting && !renamed && wanted->gate.last_batch > 0) {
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

Status MoveHistory(Site& site, const Names& from, const Names& to) {
  CB_TRY(site.Use(to.hot.database));
  CB_TRY(sql::Describe(site.hot(), to.hot));
  CB_ASSIGN(sql::Connection* const cold, site.Cold());
  std::array<RunLock, 4> locks;
  if (site.execute()) {
    CB_TRY(locks[0].Take(site, site.hot(), from.hot));
    CB_TRY(locks[1].Take(site, site.hot(), to.hot));
    CB_TRY(locks[2].Take(site, *cold, from.cold));
    CB_TRY(locks[3].Take(site, *cold, to.cold));
  }
  CB_TRY(site.CheckReady(to.Tables(!site.two_servers())));
  CB_ASSIGN(std::vector<Relocation> moves, PlanRelink(site, *cold, from, to));
  const std::string text =
      fmt::format(fmt::runtime(moves.size() == 1 ? "move the history of {} to {}"
                                                 : "exchange the histories of {} and {}"),
                  from.hot.Shown(), to.hot.Shown());
  CB_TRY(site.Do({"relink", from.hot.Shown(), text}, [&] { return Relocate(site, *cold, moves); }));
  if (!site.execute()) return {};
  for (const Relocation& move : moves) {
    CB_ASSIGN(const bool exists, sql::Exists(site.hot(), move.to.hot));
    if (!exists) continue;
    CB_ASSIGN(const auto history, History::Open(site, move.to.hot, true));
    CB_TRY(history->OpenCold());
    if (history->has_cold()) CB_TRY(Prepare(*history, {}, ""));
  }
  return {};
}

}  // namespace

Status Relink(Site& site, const sql::TableName& name, const std::optional<sql::TableName>& from) {
  if (from) {
    CB_ASSIGN(const sql::TableName old_name, site.Resolve(*from));
    if (old_name != name) return MoveHistory(site, Names(old_name), Names(name));
  }
  CB_ASSIGN(const auto history, History::Open(site, name, true));
  history->IgnoreRenames();
  CB_TRY(history->OpenCold());
  const std::string text = history->begun() ? "keep the history under this name for this table"
                                            : "start a new history for this table";
  return site.Do({"relink", name.Shown(), text}, [&] {
    return history->has_cold() ? history->RecordOwner() : history->EstablishGate("");
  });
}

}  // namespace coldbase::tiering
