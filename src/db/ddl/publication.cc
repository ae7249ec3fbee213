#include "db/ddl/publication.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/log.h"
#include "db/catalog/replay.h"
#include "db/ddl/outcome.h"

namespace coldbase::db {
namespace {

Operations PlanLockReleases(const Catalog& catalog, DdlId ddl) {
  Operations operations;
  catalog.ddl_locks.ForEach([&](const std::string& name, const DdlLock& lock) {
    if (lock.ddl == ddl) operations.emplace_back(ReleaseDdlLock{name});
  });
  return operations;
}

// The table that a kDrop is about, or null if it is gone.
const SqlTable* FindTableToDrop(const Catalog& catalog, ServerId server, const DdlIntent& intent) {
  if (!intent.before.empty()) return catalog.FindSqlTable(intent.before.front().id);
  // The drop was queued without a look at the store, so the name may be some other table's.
  const SqlTable* table = catalog.FindSqlTable(intent.names.front());
  const bool own =
      table != nullptr && catalog.Find(table->partitions.front().table)->creator == server;
  return own ? table : nullptr;
}

Result<Operations> PlanDrop(const Catalog& catalog, ServerId server, const DdlIntent& intent) {
  const SqlTable* table = FindTableToDrop(catalog, server, intent);
  if (table == nullptr) return Operations();
  const std::string version = table->definition ? table->definition->version : "";
  if (table->name != intent.names.front() || version != intent.old_version)
    return Fail(ErrorCode::kTableChanged, "the table has been renamed or replaced in the meantime");
  if (const DdlLock* lock = catalog.DdlLockAgainst(server, table->name))
    return DdlLocked(ErrorCode::kLockTimeout, *lock);
  for (const Partition& partition : table->partitions) {
    if (!table->hidden && !catalog.PreparedOn(partition.table).empty()) return HeldByPrepared();
  }
  return Operations{ReplaceSqlTables{.removed = {table->name}, .keep_ms = intent.keep_ms}};
}

bool IsUnchanged(const Catalog& catalog, const SqlTable& table) {
  const SqlTable* old = catalog.FindSqlTable(table.name);
  return old != nullptr && old->id == table.id && old->partitions == table.partitions &&
         (!table.definition || (old->definition && *old->definition == *table.definition));
}

// An in-place ALTER has only proposed its stored definitions. A proposal that cannot be adopted
// here is adopted when a server next opens the table.
void PlanAdoptions(const Catalog& catalog, const SqlTable& table, Operations& operations) {
  if (!table.definition) return;
  for (const Partition& partition : table.partitions) {
    const Table& stored = *catalog.Find(partition.table);
    if (!stored.proposed || stored.proposed_version != table.definition->version) continue;
    if (catalog.PreparedOn(stored.id).empty() && !stored.MustDrainToAdopt())
      operations.emplace_back(AdoptDefinition{stored.id});
  }
}

// An ALTER that has failed leaves the table as it was. Its proposals may hold the runs of new
// indexes, which nothing else would free.
void PlanWithdrawals(const Catalog& catalog, const SqlTable& unchanged, Operations& operations) {
  for (const Partition& partition : unchanged.partitions) {
    const Table& stored = *catalog.Find(partition.table);
    if (!stored.proposed_indexes.empty() && unchanged.definition &&
        stored.proposed_version != unchanged.definition->version) {
      operations.emplace_back(WithdrawDefinition{stored.id});
    }
  }
}

}  // namespace

Result<Operations> PlanPublication(const Catalog& catalog, ServerId server,
                                   const DdlIntent& intent) {
  if (intent.kind == DdlKind::kDrop) return PlanDrop(catalog, server, intent);
  const Operations releases = PlanLockReleases(catalog, intent.id);
  if (releases.empty()) return Operations();

  // These are the stored tables that the statement may use. Those that it leaves out are dropped.
  const std::vector<const Table*> staged = FindStagedTables(catalog, intent.id);
  std::set<TableId> unused;
  for (const Table* table : staged) unused.insert(table->id);
  Operations operations;
  ReplaceSqlTables replace;
  for (const std::string& name : intent.names) {
    const SqlTable* old = catalog.FindSqlTable(name);
    const SqlTable* kept = FindNamed(intent.after, name);
    if (old == nullptr) continue;
    if (kept != nullptr && IsUnchanged(catalog, *kept)) {
      PlanWithdrawals(catalog, *old, operations);
      continue;
    }
    replace.removed.push_back(name);
    for (const Partition& partition : old->partitions) unused.insert(partition.table);
  }
  for (SqlTable table : intent.after) {
    if (IsUnchanged(catalog, table)) continue;
    // A stored table is recorded before it is created, so an orphan may list one that never was.
    const std::size_t missing = std::erase_if(table.partitions, [&](const Partition& partition) {
      return unused.erase(partition.table) == 0;
    });
    if (missing > 0 && (table.definition || catalog.FindSqlTable(table.id) != nullptr))
      return PlanAbandonment(catalog, intent.id);
    if (!table.partitions.empty()) replace.added.push_back(std::move(table));
  }
  // If the statement made stored tables, it copied the rows into them, and the originals can go.
  replace.keep_ms = intent.created.empty() ? intent.keep_ms : 0;

  for (const SqlTable& table : replace.added) PlanAdoptions(catalog, table, operations);
  if (!replace.removed.empty() || !replace.added.empty())
    operations.emplace_back(std::move(replace));
  for (const Table* table : staged) {
    if (unused.contains(table->id)) operations.emplace_back(DropTable{table->id});
  }
  operations.insert(operations.end(), releases.begin(), releases.end());

  // The journal would refuse an outcome that does not fit, and it would then be pending for ever.
  const Status fits = CheckReplay(
      {.number = catalog.number + 1, .server = server, .operations = operations}, catalog);
  if (fits) return operations;
  Log(LogLevel::kError,
      fmt::format("DDL on {} is abandoned, because {}. The old tables stay, and no rows have been "
                  "dropped; please report this as a bug",
                  intent.names.front(), fits.error().message));
  return PlanAbandonment(catalog, intent.id);
}

Operations PlanAbandonment(const Catalog& catalog, DdlId ddl) {
  std::map<std::string, std::vector<Partition>> staged;
  for (const Table* table : FindStagedTables(catalog, ddl))
    staged[table->name].push_back({table->partition, table->id});
  Operations operations = PlanLockReleases(catalog, ddl);
  for (auto& [name, partitions] : staged)
    operations.emplace_back(ReplaceSqlTables{.added = {SetAside(name, std::move(partitions))}});
  return operations;
}

std::vector<const Table*> FindStagedTables(const Catalog& catalog, DdlId ddl) {
  std::vector<const Table*> staged;
  catalog.tables.ForEach([&](TableId /*id*/, const auto& table) {
    if (table->staged() && table->staged_by == ddl) staged.push_back(table.get());
  });
  return staged;
}

}  // namespace coldbase::db
