#include "admin/release.h"

#include <fmt/core.h>

#include <algorithm>

#include "db/local/pending_ddl.h"

namespace coldbase::admin {
namespace {

using Tables = std::vector<const db::Table*>;

Tables TablesUnder(const db::Catalog& catalog, const std::string& base) {
  Tables tables;
  catalog.names.ForEach([&](const std::string& name, db::TableId id) {
    if (db::BaseName(name) == base) tables.push_back(catalog.Find(id));
  });
  return tables;
}

// The parts as they were when the fence was taken, under whatever names. Empty if one has gone.
Tables PartsBefore(const db::Catalog& catalog, const db::DdlLock& ddl_lock) {
  if (!ddl_lock.before) return {};
  std::string aside = ddl_lock.name;
  catalog.names.ForEach([&](const std::string& name, db::TableId id) {
    const auto& carried = catalog.Find(id)->description;
    if (carried && *carried == *ddl_lock.before && !db::IsUsersName(db::BaseName(name)))
      aside = db::BaseName(name);
  });
  Tables parts;
  for (const std::string& part : ddl_lock.before->parts) {
    const db::Table* table = catalog.FindByName(aside + part);
    // One that has not moved yet, rather than another that has taken its name.
    if (table == nullptr || aside == ddl_lock.name) {
      table = catalog.FindByName(ddl_lock.name + part);
      if (table == nullptr || table->shaped_at > ddl_lock.taken_at) return {};
    }
    if (table->defined_at > ddl_lock.taken_at) return {};
    parts.push_back(table);
  }
  return parts;
}

// Leaves a table whose DDL was cut short whole: its new self if that is described, or else its old.
Status PlanRepair(const db::Catalog& catalog, const db::DdlLock& ddl_lock, bool abandon,
                  db::Operations& operations) {
  const auto now = catalog.Describe(ddl_lock.name);
  if (now && (!ddl_lock.before || now->version != ddl_lock.before->version) &&
      PartsOf(catalog, ddl_lock.name))
    return {};
  const Tables old = PartsBefore(catalog, ddl_lock);
  const Tables present = TablesUnder(catalog, ddl_lock.name);
  const bool holds_rows = std::ranges::any_of(
      present, [](const db::Table* table) { return table->rows > 0 || table->built; });
  if (old.empty() && holds_rows && !abandon) {
    return Fail(ErrorCode::kRefused,
                fmt::format("only that server can finish its change to {}; start it from its data "
                            "directory, or add --abandon and restore the table from a backup",
                            Shown(ddl_lock.name)));
  }
  for (const db::Table* table : present) {
    if (std::ranges::count(old, table) == 0)
      operations.emplace_back(
          db::RenameTable{table->id, db::Displacement(ddl_lock.name, ddl_lock.taken_at).name +
                                         table->name.substr(ddl_lock.name.size())});
  }
  for (std::size_t i = 0; i < old.size(); ++i) {
    const std::string name = ddl_lock.name + ddl_lock.before->parts[i];
    if (old[i]->name != name) operations.emplace_back(db::RenameTable{old[i]->id, name});
  }
  return {};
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
  Status planned;
  catalog.ddl_locks.ForEach([&](const std::string& name, const db::DdlLock& ddl_lock) {
    if (ddl_lock.server != request.server || !planned) return;
    planned = PlanRepair(catalog, ddl_lock, request.abandon, operations);
    operations.emplace_back(db::ReleaseDdlLock{name});
  });
  if (!planned) return Fail(planned.error());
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
