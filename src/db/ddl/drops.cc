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
    if (const DdlLock* ddl_lock = catalog.DdlLockAgainst(journal.server(), name)) {
      return DdlLocked(ErrorCode::kLockTimeout, *ddl_lock);
    }
    if (catalog.Describe(name)) return NameTaken(name);
    std::set<std::string> kept_parts;
    for (const TableId id : kept->tables)
      kept_parts.insert(catalog.Find(id)->name.substr(drop.name.size()));
    const TableDefinition& definition = *catalog.Find(kept->tables.front())->definition;
    Operations operations{EndDrop{drop.name, drop.id, name}};
    for (const std::string& part : kept->description->parts) {
      if (catalog.FindByName(name + part) != nullptr) return NameTaken(name + part);
      if (!kept_parts.contains(part))
        operations.emplace_back(CreateTable{RandomId(), name + part, definition});
    }
    operations.emplace_back(DescribeTable{name, kept->description});
    return operations;
  };
  CB_TRY(journal.Submit({restore}, deadline));
  return {};
}

}  // namespace coldbase::db
