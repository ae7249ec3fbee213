#include "tiering/moves/whole_table.h"

#include <fmt/core.h>

#include "base/crash_point.h"
#include "base/interrupt.h"
#include "tiering/archived_table/cold_schema.h"
#include "tiering/archived_table/layout.h"
#include "tiering/archived_table/set_aside.h"
#include "tiering/archived_table/table_checksums.h"
#include "tiering/moves/copy.h"
#include "tiering/moves/write_guard.h"
#include "tiering/servers/disk_space.h"
#include "tiering/servers/hash_name.h"

namespace coldbase::tiering {
namespace {

constexpr std::chrono::seconds kBackoff(1);

// The store keeps a dropped table for hbase_drop_retention only if it is PACKED. So before a CELLS
// table is dropped, its rows are copied to a PACKED table, which is dropped too.
Status RetainRowsIfCells(Servers& servers, const sql::TableName& name, const sql::TableName& copy) {
  CB_ASSIGN(const TableLayout layout, TableLayout::Read(servers.hot(), name));
  if (!layout.in_hbase || !layout.cells) return {};
  CB_ASSIGN(const sql::Table table, sql::Describe(servers.hot(), name));
  return CopyForRetention(servers, {servers.hot(), table, "TRUE"}, copy);
}

}  // namespace

WholeTable::WholeTable(Servers& servers, const sql::TableName& name)
    : servers_(servers),
      names_(name),
      ledger_(servers.hot(), names_, -static_cast<std::int64_t>(HashName(name.table) >> 1)) {}

Result<std::unique_ptr<WholeTable>> WholeTable::Open(Servers& servers, const sql::TableName& name,
                                                     bool to_change) {
  if (servers.two_servers()) {
    return Fail(ErrorCode::kUnsupported,
                "a table per period keeps its name, so it cannot move to another server; load the "
                "engine on this one");
  }
  auto table = std::make_unique<WholeTable>(servers, name);
  const ArchiveNames& names = table->names_;
  CB_TRY(servers.Use(name.database));
  if (to_change && servers.execute()) {
    CB_ASSIGN(sql::Connection* const cold, servers.Cold());
    CB_TRY(table->lock_.Take(servers, servers.hot(), name));
    CB_TRY(table->copy_lock_.Take(servers, *cold, names.copy));
  }
  if (to_change) {
    CB_TRY(servers.CheckReadyToMove({name, names.copy, names.replaced, names.ledger}));
    CB_TRY(table->RecoverUnfinishedMoves());
  }
  CB_TRY(table->ReadEngine());
  return table;
}

Status WholeTable::ReadEngine() {
  CB_ASSIGN(engine_, sql::EngineOf(servers_.hot(), names_.hot));
  return {};
}

Result<std::optional<LedgerEntry>> WholeTable::CompletedMove() const {
  CB_ASSIGN(const auto entries, ledger_.Select("state <> 'open'"));
  if (!is_cold() || entries.empty() || entries.back().kind != kinds::kTable) return std::nullopt;
  return entries.back();
}

Status WholeTable::DropTable(const sql::TableName& name) {
  return RunDdl(servers_, servers_.hot(), name, "DROP TABLE IF EXISTS " + name.Quoted());
}

// RENAME TABLE is atomic, so the swap has happened exactly if the copy no longer exists under its
// own name.
Status WholeTable::ResolveUnfinishedMove(LedgerEntry& entry) {
  // If the server crashed during the RENAME and could not recover it, the table's own name may be
  // missing, and the copy or the replaced original may hold the only rows. This query then fails,
  // before anything is dropped.
  CB_TRY(servers_.hot().Run("SELECT 1 FROM " + names_.hot.Quoted() + " LIMIT 1"));
  CB_ASSIGN(const bool unswapped, sql::Exists(servers_.hot(), names_.copy));
  if (entry.state == states::kStored && !unswapped) return DropOriginal(entry);
  entry.state = states::kOpen;
  CB_TRY(ledger_.Save(entry));
  CB_TRY(DropTable(names_.copy));
  return ledger_.Remove(entry);
}

Status WholeTable::RecoverUnfinishedMoves() {
  CB_ASSIGN(auto unfinished, ledger_.Unfinished());
  const std::string name = names_.hot.Shown();
  for (LedgerEntry& entry : unfinished) {
    CB_TRY(servers_.RunStep({"finish", name, "recover an unfinished move of " + name},
                            [&] { return ResolveUnfinishedMove(entry); }));
  }
  return {};
}

Status WholeTable::CheckMovable() {
  CB_ASSIGN(const auto triggers, sql::TriggersOf(servers_.hot(), names_.hot, "%"));
  CB_ASSIGN(const auto keys, sql::ForeignKeysOf(servers_.hot(), names_.hot));
  if (!triggers.empty() || !keys.empty()) {
    return Fail(ErrorCode::kUnsupported,
                triggers.empty()
                    ? fmt::format("foreign key {} would be lost; drop it first", keys.front().name)
                    : fmt::format("trigger {} would be lost; drop it first", triggers.front()));
  }
  for (const sql::TableName& name : {names_.copy, names_.replaced}) {
    CB_ASSIGN(const bool taken, sql::Exists(servers_.hot(), name));
    if (taken)
      return Fail(ErrorCode::kAlreadyExists, name.Shown() + " is in the way; rename or drop it");
  }
  return {};
}

// Steps 1 to 4.
Status WholeTable::CopyAndSwap(LedgerEntry& entry, const std::string& options) {
  sql::Connection& hot = servers_.hot();
  CB_ASSIGN(sql::Connection* const cold, servers_.Cold());
  const std::string copy = names_.copy.Quoted();
  CB_ASSIGN(const auto guard, WriteGuard::Take(servers_, names_.hot));
  CB_TRY(CheckMovable());
  CB_ASSIGN(const sql::Table source, sql::Describe(hot, names_.hot));
  CB_ASSIGN(const sql::Size size, sql::SizeOf(hot, names_.hot));
  CB_ASSIGN(const std::string next_id, sql::NextAutoIncrement(hot, names_.hot));
  CB_TRY(Ledger::Create(hot, names_));
  CB_TRY(ledger_.Add(entry));
  CB_TRY(hot.Run(fmt::format("CREATE TABLE {} LIKE {}", copy, names_.hot.Quoted())));
  CrashPoint("stage-made");
  CB_TRY(hot.Run(fmt::format("ALTER TABLE {} {}", copy, options)));
  if (!next_id.empty())
    CB_TRY(hot.Run(fmt::format("ALTER TABLE {} AUTO_INCREMENT = {}", copy, next_id)));

  CB_ASSIGN(const sql::Table target, sql::Describe(*cold, names_.copy));
  Checksummer checksummer(StoredColumns(source, target));
  CB_TRY(CopyRows(servers_,
                  {.source = source,
                   .target = target,
                   .target_server = *cold,
                   .label = names_.hot.table,
                   .expected_rows = size.rows,
                   .between = [&] { return guard->Check(); }},
                  checksummer));
  CrashPoint("copied");
  // An InnoDB snapshot that began during the copy would see only some chunks, and take them for the
  // whole table. Rebuilding the copy makes such a snapshot fail instead. The HBASE engine has its
  // own protection.
  if (target.engine == "InnoDB") CB_TRY(hot.Run(fmt::format("ALTER TABLE {} FORCE", copy)));
  CB_TRY(CompareRows(servers_, *cold, copy, checksummer, names_.hot.table));
  entry.Record(checksummer);
  entry.hot_bytes = size.bytes;
  entry.state = states::kStored;
  CB_TRY(ledger_.Save(entry));
  CrashPoint("compared");

  CB_TRY(guard->HandOverTo(hot.id()));
  return hot.Run(fmt::format("RENAME TABLE {0} TO {1}, {2} TO {0}", names_.hot.Quoted(),
                             names_.replaced.Quoted(), copy));
}

// Step 5. The original is compared again, because a write could have got in if the guard's session
// died just before the swap. A prepared XA transaction could also still commit, and only a locking
// read waits for that.
Status WholeTable::DropOriginal(LedgerEntry& entry) {
  CB_ASSIGN(const bool has_original, sql::Exists(servers_.hot(), names_.replaced));
  if (has_original) {
    CB_ASSIGN(const sql::Table old, sql::Describe(servers_.hot(), names_.replaced));
    Checksummer checksummer(DigestColumns(old, entry).value_or(old.columns));
    CB_TRY(ChecksumRows(servers_.hot(), names_.replaced.Quoted() + " LOCK IN SHARE MODE",
                        checksummer));
    if (checksummer.checksum() != entry.cold) {
      return Fail(ErrorCode::kConflict,
                  fmt::format("the original changed after it was copied, and is kept as {}; carry "
                              "those changes over, and drop it",
                              names_.replaced.Shown()));
    }
    // After a restore, an older backup of the server would still look for these rows in HBase, so
    // they must stay recoverable for a while.
    CB_TRY(RetainRowsIfCells(servers_, names_.replaced, names_.RetentionTable(entry.number)));
    CB_TRY(DropTable(names_.replaced));
    CrashPoint("stage-dropped");
  }
  entry.state = entry.kind == kinds::kTable ? states::kDone : states::kHeld;
  return ledger_.Save(entry);
}

Result<std::int64_t> WholeTable::ChangeEngine(LedgerEntry entry, const std::string& options) {
  CB_TRY(CheckSpaceForBinaryLog(servers_, names_.hot));
  CB_TRY(servers_.CheckColdReady(names_.hot.database));
  for (int retry = 0;; ++retry) {
    entry.state = states::kOpen;
    const Status swapped = CopyAndSwap(entry, options);
    if (swapped) break;
    const Status cleared = entry.number == 0 ? Status() : ResolveUnfinishedMove(entry);
    entry.number = 0;
    if (!cleared || !swapped.Is(ErrorCode::kLockTimeout) ||
        retry == servers_.limits().lock_retries) {
      return Fail(swapped.error());
    }
    CB_TRY(Sleep(kBackoff));
  }
  CrashPoint("swapped");
  CB_TRY(DropOriginal(entry));
  CB_TRY(ReadEngine());
  return entry.moved_rows;
}

Result<std::int64_t> WholeTable::MoveOut(const std::string& options) {
  return ChangeEngine({.kind = std::string(kinds::kTable)}, options + "\n ENGINE=HBASE");
}

Result<std::int64_t> WholeTable::MoveBack() {
  return ChangeEngine({.kind = std::string(kinds::kRestoreTable)}, "ENGINE=InnoDB");
}

Result<std::int64_t> WholeTable::Expire() {
  CB_ASSIGN(const sql::Size size, sql::SizeOf(servers_.hot(), names_.hot));
  CB_ASSIGN(const std::int64_t last, ledger_.LastCommittedEntry());
  CB_TRY(RetainRowsIfCells(servers_, names_.hot, names_.RetentionTable(last + 1)));
  CB_TRY(DropTable(names_.hot));
  LedgerEntry entry{.kind = std::string(kinds::kExpire),
                    .state = std::string(states::kDone),
                    .moved_rows = static_cast<std::int64_t>(size.rows)};
  CB_TRY(ledger_.Add(entry));
  return entry.moved_rows;
}

}  // namespace coldbase::tiering
