#include "admin/release.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <map>

#include "db/ddl/outcome.h"
#include "db/ddl/publication.h"

namespace coldbase::admin {
namespace {

using DdlLocks = std::vector<db::DdlLock>;

// Whether an instant ALTER has changed the stored tables under the lock, so that the SQL definition
// in the catalog no longer fits them.
bool IsRedefined(const db::Catalog& catalog, const db::SqlTable& table, const db::DdlLock& lock) {
  return std::ranges::any_of(table.partitions, [&](const db::Partition& partition) {
    return catalog.Find(partition.table)->defined_at > lock.taken_at;
  });
}

Failure NeedsItsServer(const std::string& name) {
  return Fail(ErrorCode::kRefused,
              fmt::format("only that server can finish its change to {}; start it from its data "
                          "directory, or add --abandon and restore the table from a backup",
                          Shown(name)));
}

// Ends one statement, given its DDL locks. The catalog still has the tables as they were before the
// statement, so usually nothing is lost. Otherwise it takes `abandon`, and the rows are set aside.
Result<db::Operations> PlanStatementEnd(const db::Catalog& catalog, const DdlLocks& locks,
                                        bool abandon) {
  db::Operations operations = db::PlanAbandonment(catalog, locks.front().ddl);
  bool had_table = false;
  for (const db::DdlLock& lock : locks) {
    const db::SqlTable* table = catalog.FindSqlTable(lock.name);
    had_table |= table != nullptr;
    if (table == nullptr || !IsRedefined(catalog, *table, lock)) continue;
    if (!abandon) return NeedsItsServer(lock.name);
    operations.emplace_back(db::ReplaceSqlTables{
        .removed = {lock.name}, .added = {db::SetAside(lock.name, table->partitions)}});
  }
  // After a move into the engine, the staged tables may have the only copy of the rows.
  const bool stages_rows =
      std::ranges::any_of(db::FindStagedTables(catalog, locks.front().ddl),
                          [](const db::Table* table) { return table->rows > 0 || table->built; });
  if (stages_rows && !had_table && !abandon) return NeedsItsServer(locks.front().name);
  return operations;
}

Result<db::Operations> PlanRelease(const db::Catalog& catalog, const ReleaseRequest& request) {
  db::Operations operations;
  catalog.prepared.ForEach([&](std::uint64_t id, const auto& prepared) {
    if (prepared->server == request.server)
      operations.emplace_back(db::FinishPrepared{id, request.commit.value_or(false)});
  });
  if (!operations.empty() && !request.commit) {
    return Fail(
        ErrorCode::kInvalidArgument,
        "that server has prepared transactions; add --prepared commit or --prepared rollback");
  }
  std::map<db::DdlId, DdlLocks> statements;
  catalog.ddl_locks.ForEach([&](const std::string& /*name*/, const db::DdlLock& lock) {
    if (lock.server == request.server) statements[lock.ddl].push_back(lock);
  });
  for (const auto& [ddl, locks] : statements) {
    CB_ASSIGN(db::Operations end, PlanStatementEnd(catalog, locks, request.abandon));
    std::ranges::move(end, std::back_inserter(operations));
  }
  return operations;
}

Status DeletePendingTables(db::Database& database, db::ServerId server) {
  std::vector<db::PendingDeletion> pending_deletions;
  database.journal().Current()->pending_deletions.ForEach(
      [&](const std::string& /*owner*/, const db::PendingDeletion& deletion) {
        if (deletion.server == server) pending_deletions.push_back(deletion);
      });
  for (const db::PendingDeletion& deletion : pending_deletions) {
    if (const auto cluster = database.base_tables().store())
      CB_TRY((*cluster)->Delete(deletion.table(), deletion.owner));
    const auto forget = [&](const db::Catalog& /*catalog*/) -> Result<db::Operations> {
      return db::Operations{db::FinishDeletion{deletion.owner}};
    };
    CB_TRY(database.journal().Submit({forget}, database.settings().NewDeadline()));
  }
  return {};
}

}  // namespace

Result<std::vector<Holding>> Release(const Address& address, const ReleaseRequest& request,
                                     bool execute) {
  CB_ASSIGN(auto access, Access::Open(address, Use::kRead));
  const db::Snapshot state = access->database().Current();
  std::vector<Holding> freed = TakeInventory(*state).holdings;
  std::erase_if(freed, [&](const Holding& holding) {
    return holding.server != request.server || holding.kind == kWorkTable;
  });
  CB_TRY(PlanRelease(*state, request));
  if (!execute || freed.empty()) return freed;
  CB_ASSIGN(access, Access::Open(address, Use::kWrite));
  db::Database& database = access->database();
  CB_TRY(database.journal().Submit(
      {[&](const db::Catalog& catalog) { return PlanRelease(catalog, request); }},
      database.settings().NewDeadline()));
  CB_TRY(DeletePendingTables(database, request.server));
  return freed;
}

}  // namespace coldbase::admin
