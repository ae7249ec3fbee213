#include "db/catalog/catalog.h"

#include <fmt/format.h>

#include <algorithm>

namespace coldbase::db {

Failure TableChanged() {
  return Fail(ErrorCode::kTableChanged, "the table has been redefined; retry the transaction");
}

Failure NameTaken(const std::string& name) {
  return Fail(
      ErrorCode::kAlreadyExists,
      fmt::format("the store already has a table {}; choose another name, or drop that table",
                  name));
}

Failure HeldByPrepared() {
  return Fail(ErrorCode::kLockTimeout,
              "a prepared XA transaction has changed the table; finish it first");
}

Failure DdlUnfinished(const std::string& name) {
  return Fail(ErrorCode::kLockTimeout,
              fmt::format("an earlier DDL statement on {} has not been finished; retry, or if the "
                          "error log says that its recovery failed, mend the cause and restart",
                          name));
}

Failure DdlLocked(ErrorCode code, const DdlLock& ddl_lock) {
  return Fail(code, fmt::format("server {:016x} is creating or altering {}; retry, or if that "
                                "server is gone for good see `coldbase store release`",
                                ddl_lock.server, ddl_lock.name));
}

const Layers* Table::LayersOf(std::uint32_t index_id, std::size_t position) const {
  const std::vector<IndexDefinition>& all = definition->indexes;
  if (position >= all.size() || all[position].id != index_id) {
    position = std::ranges::find(all, index_id, &IndexDefinition::id) - all.begin();
  }
  return position < all.size() ? &indexes[position] : nullptr;
}

std::string Table::Owner() const { return fmt::format("{:016x}-{}", id, emptied_at); }

const Table* Catalog::Find(TableId id) const {
  const auto* table = tables.Find(id);
  return table == nullptr ? nullptr : table->get();
}

const SqlTable* Catalog::FindSqlTable(const std::string& name) const {
  const auto* table = sql_tables.Find(name);
  return table == nullptr ? nullptr : table->get();
}

const SqlTable* Catalog::FindSqlTable(SqlTableId id) const {
  const std::string* name = sql_table_names.Find(id);
  return name == nullptr ? nullptr : FindSqlTable(*name);
}

const Table* Catalog::FindByName(const std::string& name, const std::string& partition) const {
  const SqlTable* table = FindSqlTable(name);
  return table == nullptr ? nullptr : Find(table->FindPartition(partition));
}

std::shared_ptr<const SqlDefinition> Catalog::FindDefinition(const std::string& name) const {
  const SqlTable* table = FindSqlTable(name);
  return table == nullptr ? nullptr : table->definition;
}

void Catalog::AddSqlTable(SqlTable table) {
  const auto added = std::make_shared<const SqlTable>(std::move(table));
  sql_table_names.Set(added->id, added->name);
  sql_tables.Set(added->name, added);
}

const DdlLock* Catalog::DdlLockAgainst(ServerId server, const std::string& name) const {
  const DdlLock* ddl_lock = ddl_locks.size() == 0 ? nullptr : ddl_locks.Find(name);
  return ddl_lock != nullptr && ddl_lock->server != server ? ddl_lock : nullptr;
}

bool Catalog::DdlLockedBy(ServerId server, const std::string& name) const {
  const DdlLock* ddl_lock = ddl_locks.size() == 0 ? nullptr : ddl_locks.Find(name);
  return ddl_lock != nullptr && ddl_lock->server == server;
}

Result<const Table*> Catalog::Resolve(const TableRef& ref) const {
  const Table* table = Find(ref.id);
  if (table == nullptr || table->defined_at != ref.defined_at) return TableChanged();
  if (table->AlteredByOtherAt(ref.seen_by) > ref.seen_at) return TableChanged();
  return table;
}

std::vector<std::uint64_t> Catalog::PreparedOn(TableId table) const {
  std::vector<std::uint64_t> ids;
  prepared.ForEach([&](std::uint64_t id, const auto& transaction) {
    const auto& writes = transaction->writes;
    if (std::ranges::find(writes, table, &WriteRows::table) != writes.end()) ids.push_back(id);
  });
  return ids;
}

std::uint64_t Catalog::TimestampFloor(const std::string& hbase_table) const {
  const std::uint64_t* floor = timestamp_floors.Find(hbase_table);
  return floor == nullptr ? 0 : *floor;
}

bool Catalog::IsReserved(RunId run) const {
  const PendingRun* pending = pending_runs.Find(run);
  return pending != nullptr && !pending->obsolete;
}

std::vector<RunId> Catalog::NeededRuns() const {
  std::vector<RunId> runs;
  pending_runs.ForEach([&](RunId id, const PendingRun& /*run*/) { runs.push_back(id); });
  tables.ForEach([&](TableId /*id*/, const auto& table) {
    for (const Layers& layers : table->indexes) {
      for (const Layer& layer : layers) {
        if (layer.run) runs.push_back(layer.run->id);
      }
    }
  });
  std::ranges::sort(runs);
  return runs;
}

}  // namespace coldbase::db
