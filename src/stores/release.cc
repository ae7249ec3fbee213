#include "stores/release.h"

#include <fmt/core.h>

#include <algorithm>

#include "cells/tables.h"
#include "db/local/rehearsal.h"

namespace coldbase::stores {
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
Tables PartsBefore(const db::Catalog& catalog, const db::Fence& fence) {
  if (!fence.before) return {};
  std::string aside = fence.name;
  catalog.names.ForEach([&](const std::string& name, db::TableId id) {
    const auto& carried = catalog.Find(id)->description;
    if (carried && *carried == *fence.before && !db::IsUsersName(db::BaseName(name)))
      aside = db::BaseName(name);
  });
  Tables parts;
  for (const std::string& part : fence.before->parts) {
    const db::Table* table = catalog.FindByName(aside + part);
    // One that has not moved yet, rather than another that has taken its name.
    if (table == nullptr || aside == fence.name) {
      table = catalog.FindByName(fence.name + part);
      if (table == nullptr || table->shaped_at > fence.taken_at) return {};
    }
    if (table->defined_at > fence.taken_at) return {};
    parts.push_back(table);
  }
  return parts;
}

// Leaves a table whose DDL was cut short whole: its new self if that is described, or else its old.
Status PlanRepair(const db::Catalog& catalog, const db::Fence& fence, bool abandon,
                  db::Operations& operations) {
  const auto now = catalog.Describe(fence.name);
  if (now && (!fence.before || now->version != fence.before->version) &&
      PartsOf(catalog, fence.name))
    return {};
  const Tables old = PartsBefore(catalog, fence);
  const Tables present = TablesUnder(catalog, fence.name);
  const bool holds_rows = std::ranges::any_of(
      present, [](const db::Table* table) { return table->rows > 0 || table->built; });
  if (old.empty() && holds_rows && !abandon) {
    return Fail(ErrorCode::kRefused,
                fmt::format("only that server can finish its change to {}; start it from its data "
                            "directory, or add --abandon and restore the table from a backup",
                            Shown(fence.name)));
  }
  for (const db::Table* table : present) {
    if (std::ranges::count(old, table) == 0)
      operations.emplace_back(
          db::RenameTable{table->id, db::Displacement(fence.name, fence.taken_at).name +
                                         table->name.substr(fence.name.size())});
  }
  for (std::size_t i = 0; i < old.size(); ++i) {
    const std::string name = fence.name + fence.before->parts[i];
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
  catalog.fences.ForEach([&](const std::string& name, const db::Fence& fence) {
    if (fence.server != request.server || !planned) return;
    planned = PlanRepair(catalog, fence, request.abandon, operations);
    operations.emplace_back(db::LiftFence{name});
  });
  if (!planned) return Fail(planned.error());
  return operations;
}

Status DeleteLeftovers(db::Storage& storage, db::ServerId server) {
  std::vector<db::Leftover> leftovers;
  storage.journal.Current()->leftovers.ForEach(
      [&](const std::string& /*owner*/, const db::Leftover& leftover) {
        if (leftover.server == server) leftovers.push_back(leftover);
      });
  for (const db::Leftover& leftover : leftovers) {
    if (storage.link) CB_TRY(cells::DeleteTables(*storage.link, leftover.table(), leftover.owner));
    const auto forget = [&](const db::Catalog& /*catalog*/) -> Result<db::Operations> {
      return db::Operations{db::ForgetLeftover{leftover.owner}};
    };
    CB_TRY(storage.journal.Submit({forget}, storage.settings.NewDeadline()));
  }
  return {};
}

}  // namespace

Result<std::vector<Holding>> Release(const Address& address, const ReleaseRequest& request,
                                     bool execute) {
  CB_ASSIGN(auto access, Access::Open(address, Use::kRead));
  const db::Snapshot state = access->storage().journal.Current();
  std::vector<Holding> freed = TakeInventory(*state).holdings;
  std::erase_if(freed, [&](const Holding& holding) {
    return holding.server != request.server || holding.kind == kWorkTable;
  });
  CB_TRY(PlanRelease(*state, request));
  if (!execute || freed.empty()) return freed;
  CB_ASSIGN(access, Access::Open(address, Use::kWrite));
  db::Storage& storage = access->storage();
  CB_TRY(storage.journal.Submit(
      {[&](const db::Catalog& catalog) { return PlanRelease(catalog, request); }},
      storage.settings.NewDeadline()));
  CB_TRY(DeleteLeftovers(storage, request.server));
  return freed;
}

}  // namespace coldbase::stores
