#include "admin/inventory.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "db/index/statistics.h"

namespace coldbase::admin {
namespace {

std::vector<Holding> HoldingsIn(const db::Catalog& catalog) {
  std::vector<Holding> holdings;
  catalog.ddl_locks.ForEach([&](const std::string& name, const db::DdlLock& ddl_lock) {
    holdings.push_back(
        {ddl_lock.server, "ddl", Shown(name) + (ddl_lock.switching ? ", half switched" : "")});
  });
  catalog.prepared.ForEach([&](std::uint64_t /*id*/, const auto& prepared) {
    std::string tables;
    for (const db::WriteRows& write : prepared->writes) {
      if (const db::Table* table = catalog.Find(write.table))
        tables += (tables.empty() ? "" : ", ") + Shown(table->name);
    }
    holdings.push_back({prepared->server, "prepared", tables});
  });
  catalog.pending_deletions.ForEach(
      [&](const std::string& /*owner*/, const db::PendingDeletion& deletion) {
        holdings.push_back({deletion.server, "hbase table", deletion.table().ToString()});
      });
  catalog.names.ForEach([&](const std::string& name, db::TableId id) {
    if (!db::IsUsersName(db::BaseName(name)))
      holdings.push_back({catalog.Find(id)->shaped_by, kWorkTable, Shown(name)});
  });
  std::ranges::sort(holdings, {}, [](const Holding& holding) {
    return std::tie(holding.server, holding.kind, holding.what);
  });
  return holdings;
}

}  // namespace

Result<std::vector<const db::Table*>> PartsOf(const db::Catalog& catalog, const std::string& base) {
  const auto description = catalog.Describe(base);
  std::vector<const db::Table*> parts;
  if (description) {
    for (const std::string& part : description->parts)
      parts.push_back(catalog.FindByName(base + part));
  }
  if (!parts.empty() && std::ranges::count(parts, nullptr) == 0) return parts;
  return Fail(
      ErrorCode::kMissing,
      fmt::format(
          "the store lacks the definition of {}, or a partition; run ALTER TABLE ... FORCE on it",
          Shown(base)));
}

Result<SqlTable> Summarize(const db::Catalog& catalog, const std::string& base) {
  CB_ASSIGN(const auto parts, PartsOf(catalog, base));
  const db::Description& description = *parts.front()->description;
  const db::BaseTableDefinition* base_table = parts.front()->base();
  SqlTable table{.stored_name = base,
                 .kind = !description.link.empty() ? "LINK"
                         : base_table == nullptr   ? "PACKED"
                         : base_table->external    ? "EXTERNAL"
                                                   : "CELLS",
                 .partitions = description.par.empty() ? 0 : parts.size()};
  for (const db::Table* part : parts) {
    table.rows += part->rows;
    for (const db::Layers& layers : part->indexes) table.bytes += db::StoredBytes(layers);
  }
  return table;
}

Inventory TakeInventory(const db::Catalog& catalog) {
  Inventory inventory{.holdings = HoldingsIn(catalog)};
  catalog.described.ForEach([&](const std::string& base, db::TableId /*id*/) {
    inventory.tables.push_back(
        Summarize(catalog, base).value_or(SqlTable{.stored_name = base, .kind = "INCOMPLETE"}));
  });
  std::ranges::sort(inventory.tables, {}, &SqlTable::stored_name);
  return inventory;
}

}  // namespace coldbase::admin
