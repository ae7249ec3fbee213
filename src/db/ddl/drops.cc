#include "db/ddl/drops.h"

#include <fmt/core.h>

#include <set>

#include "base/random.h"

namespace coldbase::db {

Result<std::shared_ptr<const Drop>> FindDrop(const Catalog& catalog, const std::string& name,
                                             std::uint64_t id) {
  std::shared_ptr<const Drop> found;
  catalog.drops.ForEach([&](const std::string& /*key*/, const auto& drop) {
    if (drop->name != name || (id != 0 && drop->id != id)) return;
    if (!found || drop->id > found->id) found = drop;
  });
  if (found) return found;
  return Fail(
      ErrorCode::kNoSuchTable,
      fmt::format("no such drop of {} is kept; `coldbase undrop` lists those that are", name));
}

Status RestoreDrop(Journal& journal, const Drop& drop, const std::string& name, Deadline deadline) {
  const auto restore = [&](const Catalog& catalog) -> Result<Operations> {
    CB_ASSIGN(const auto kept, FindDrop(catalog, drop.name, drop.id));
    if (const DdlLock* lock = catalog.ddl_locks.Find(name)) {
      return lock->server == journal.server() ? DdlUnfinished(name)
                                              : DdlLocked(ErrorCode::kLockTimeout, *lock);
    }
    if (catalog.FindSqlTable(name) != nullptr) return NameTaken(name);
    SqlTable table = kept->sql_table;
    table.id = RandomId();
    table.name = name;
    const std::set<TableId> restored(kept->tables.begin(), kept->tables.end());
    const TableDefinition& definition = *catalog.Find(kept->tables.front())->definition;
    Operations operations{EndDrop{drop.name, drop.id, true}};
    for (Partition& partition : table.partitions) {
      if (restored.contains(partition.table)) continue;
      partition.table = RandomId();
      operations.emplace_back(CreateTable{partition.table, name, definition});
    }
    operations.emplace_back(ReplaceSqlTables{.added = {std::move(table)}});
    return operations;
  };
  CB_TRY(journal.Submit({restore}, deadline));
  return {};
}

}  // namespace coldbase::db
