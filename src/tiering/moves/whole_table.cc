#include "tiering/moves/whole_table.h"

#include <fmt/core.h>

#include "base/crash_point.h"
#include "base/interrupt.h"
#include "tiering/history/cold_schema.h"
#include "tiering/history/set_aside.h"
#include "tiering/history/survey.h"
#include "tiering/moves/copy.h"
#include "tiering/moves/write_guard.h"
#include "tiering/site/disk_space.h"
#include "tiering/site/hash_name.h"

namespace coldbase::tiering {
namespace {

constexpr std::chrono::seconds kBackoff(1);

// The store keeps a dropped table for the retention time only if it is PACKED.
Status KeepRowsIfCells(Site& site, const sql::TableName& name, const sql::TableName& copy) {
  CB_ASSIGN(const bool has_cells,
            site.hot().HasRows(fmt::format(
                "SELECT 1 FROM information_schema.tables WHERE table_schema = {} AND table_name = "
                "{} AND engine = 'HBASE' AND create_options REGEXP 'LAYOUT.?=.?CELLS'",
                sql::QuoteText(name.database), sql::QuoteText(name.table))));
  if (!has_cells) return {};
  CB_ASSIGN(const sql::Table table, sql::Describe(site.hot(), name));
  return KeepForRetention(site, {site.hot(), table, "TRUE"}, copy);
}

}  // namespace

WholeTable::WholeTable(Site& site, const sql::TableName& name)
    : site_(site),
      names_(name),
      ledger_(site.hot(), names_, -static_cast<std::int64_t>(HashName(name.table) >> 1)) {}

Result<std::unique_ptr<WholeTable>> WholeTable::Open(Site& site, const sql::TableName& name,
                                                     bool to_change) {
  if (site.two_servers()) {
    return Fail(ErrorCode::kUnsupported,
                "a table per period keeps its name, so it cannot move to another server; load the "
                "engine on this one");
  }
  auto table = std::make_unique<WholeTable>(site, name);
  const Names& names = table->names_;
  CB_TRY(site.Use(name.database));
  if (to_change && site.execute()) {
    CB_ASSIGN(sql::Connection* const cold, site.Cold());
    CB_TRY(table->lock_.Take(site, site.hot(), name));
    CB_TRY(table->copy_lock_.Take(site, *cold, names.copy));
  }
  if (to_change) {
    CB_TRY(site.CheckReady({name, names.copy, names.replaced, names.ledger}));
    CB_TRY(table->Recover());
  }
  CB_TRY(table->ReadEngine());
  return table;
}

Status WholeTable::ReadEngine() {
  CB_ASSIGN(engine_, sql::EngineOf(site_.hot(), names_.hot));
  return {};
}

Result<std::optional<Entry>> WholeTable::Move() const {
  CB_ASSIGN(const auto entries, ledger_.Select("state <> 'open'"));
  if (!is_cold() || entries.empty() || entries.back().kind != kinds::kTable) return std::nullopt;
  return entries.back();
}

Status WholeTable::Drop(const sql::TableName& name) {
  return RunDdl(site_, site_.hot(), name, "DROP TABLE IF EXISTS " + name.Quoted());
}

// The swap is atomic, so the copy has either its own name or the table's.
Status WholeTable::Settle(Entry& entry) {
  // If the server could not recover the swap, the other two may be all there is.
  CB_TRY(site_.hot().Run("SELECT 1 FROM " + names_.hot.Quoted() + " LIMIT 1"));
  CB_ASSIGN(const bool unswapped, sql::Exists(site_.hot(), names_.copy));
  if (entry.state == states::kStored && !unswapped) return Finish(entry);
  entry.state = states::kOpen;
  CB_TRY(ledger_.Save(entry));
  CB_TRY(Drop(names_.copy));
  return ledger_.Remove(entry);
}

Status WholeTable::Recover() {
  CB_ASSIGN(auto unfinished, ledger_.Unfinished());
  const std::string name = names_.hot.Shown();
  for (Entry& entry : unfinished) {
    CB_TRY(site_.Do({"finish", name, "clear up after a move of " + name},
                    [&] { return Settle(entry); }));
  }
  return {};
}

Status WholeTable::CheckMovable() {
  CB_ASSIGN(const auto triggers, sql::TriggersOf(site_.hot(), names_.hot, "%"));
  CB_ASSIGN(const auto keys, sql::ForeignKeysOf(site_.hot(), names_.hot));
  if (!triggers.empty() || !keys.empty()) {
    return Fail(ErrorCode::kUnsupported,
                triggers.empty()
                    ? fmt::format("foreign key {} would be lost; drop it first", keys.front().name)
                    : fmt::format("trigger {} would be lost; drop it first", triggers.front()));
  }
  for (const sql::TableName& name : {names_.copy, names_.replaced}) {
    CB_ASSIGN(const bool taken, sql::Exists(site_.hot(), name));
    if (taken)
      return Fail(ErrorCode::kAlreadyExists, name.Shown() + " is in the way; rename or drop it");
  }
  return {};
}

Status WholeTable::Attempt(Entry& entry, const std::string& options) {
  sql::Connection& hot = site_.hot();
  CB_ASSIGN(sql::Connection* const cold, site_.Cold());
  const std::string stage = names_.copy.Quoted();
  CB_ASSIGN(const auto guard, WriteGuard::Take(site_, names_.hot));
  CB_TRY(CheckMovable());
  CB_ASSIGN(const sql::Table source, sql::Describe(hot, names_.hot));
  CB_ASSIGN(const sql::Size size, sql::SizeOf(hot, names_.hot));
  CB_ASSIGN(const std::string next_id, sql::NextAutoIncrement(hot, names_.hot));
  CB_TRY(Ledger::Create(hot, names_));
  CB_TRY(ledger_.Add(entry));
  CB_TRY(hot.Run(fmt::format("CREATE TABLE {} LIKE {}", stage, names_.hot.Quoted())));
  CrashPoint("stage-made");
  CB_TRY(hot.Run(fmt::format("ALTER TABLE {} {}", stage, options)));
  if (!next_id.empty())
    CB_TRY(hot.Run(fmt::format("ALTER TABLE {} AUTO_INCREMENT = {}", stage, next_id)));

  CB_ASSIGN(const sql::Table target, sql::Describe(*cold, names_.copy));
  Counter counter(StoredColumns(source, target));
  CB_TRY(CopyRows(site_,
                  {.source = source,
                   .target = target,
                   .target_server = *cold,
                   .label = names_.hot.table,
                   .expected_rows = size.rows,
                   .between = [&] { return guard->Check(); }},
                  counter));
  CrashPoint("copied");
  // A snapshot from during the copy would take part of it for the table. The engine sees to that
  // itself.
  if (target.engine == "InnoDB") CB_TRY(hot.Run(fmt::format("ALTER TABLE {} FORCE", stage)));
  CB_TRY(CompareRows(site_, *cold, stage, counter, names_.hot.table));
  entry.Record(counter);
  entry.hot_bytes = size.bytes;
  entry.state = states::kStored;
  CB_TRY(ledger_.Save(entry));
  CrashPoint("compared");

  CB_TRY(guard->HandOverTo(hot.id()));
  return hot.Run(fmt::format("RENAME TABLE {0} TO {1}, {2} TO {0}", names_.hot.Quoted(),
                             names_.replaced.Quoted(), stage));
}

// Had the guard's session died at the last moment, a write could have got in. So could a prepared
// XA transaction, which only a locking read waits for.
Status WholeTable::Finish(Entry& entry) {
  CB_ASSIGN(const bool kept, sql::Exists(site_.hot(), names_.replaced));
  if (kept) {
    CB_ASSIGN(const sql::Table old, sql::Describe(site_.hot(), names_.replaced));
    Counter counter(DigestColumns(old, entry).value_or(old.columns));
    CB_TRY(CountRows(site_.hot(), names_.replaced.Quoted() + " LOCK IN SHARE MODE", counter));
    if (counter.tally() != entry.cold) {
      return Fail(ErrorCode::kConflict,
                  fmt::format("the original changed after it was copied, and is kept as {}; carry "
                              "those changes over, and drop it",
                              names_.replaced.Shown()));
    }
    // After a restore, an older backup of the server would still look for the rows in HBase.
    CB_TRY(KeepRowsIfCells(site_, names_.replaced, names_.Removed(entry.number)));
    CB_TRY(Drop(names_.replaced));
    CrashPoint("stage-dropped");
  }
  entry.state = entry.kind == kinds::kTable ? states::kDone : states::kHeld;
  return ledger_.Save(entry);
}

Result<std::int64_t> WholeTable::Swap(Entry entry, const std::string& options) {
  CB_TRY(CheckSpaceForBinaryLog(site_, names_.hot));
  CB_TRY(site_.CheckColdReady(names_.hot.database));
  for (int retry = 0;; ++retry) {
    entry.state = states::kOpen;
    const Status swapped = Attempt(entry, options);
    if (swapped) break;
    const Status cleared = entry.number == 0 ? Status() : Settle(entry);
    entry.number = 0;
    if (!cleared || !swapped.Is(ErrorCode::kLockTimeout) || retry == site_.limits().lock_retries) {
      return Fail(swapped.error());
    }
    CB_TRY(Sleep(kBackoff));
  }
  CrashPoint("swapped");
  CB_TRY(Finish(entry));
  CB_TRY(ReadEngine());
  return entry.moved_rows;
}

Result<std::int64_t> WholeTable::MoveOut(const std::string& options) {
  return Swap({.kind = std::string(kinds::kTable)}, options + "\n ENGINE=HBASE");
}

Result<std::int64_t> WholeTable::MoveBack() {
  return Swap({.kind = std::string(kinds::kRestoreTable)}, "ENGINE=InnoDB");
}

Result<std::int64_t> WholeTable::Expire() {
  CB_ASSIGN(const sql::Size size, sql::SizeOf(site_.hot(), names_.hot));
  CB_ASSIGN(const std::int64_t last, ledger_.LastInEffect());
  CB_TRY(KeepRowsIfCells(site_, names_.hot, names_.Removed(last + 1)));
  CB_TRY(Drop(names_.hot));
  Entry entry{.kind = std::string(kinds::kExpire),
              .state = std::string(states::kDone),
              .moved_rows = static_cast<std::int64_t>(size.rows)};
  CB_TRY(ledger_.Add(entry));
  return entry.moved_rows;
}

}  // namespace coldbase::tiering
