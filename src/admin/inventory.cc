#include "admin/inventory.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "db/index/statistics.h"

namespace coldbase::admin {
namespace {

std::vector<Holding> HoldingsIn(const db::Catalog& catalog) {
  std::vector<Holding> holdings;
  catalog.ddl_locks.ForEach([&](const std::string& name, const db::DdlLock& ddl_lock) {
    holdings.push_back(
        {ddl_lock.server, "ddl", Shown(name) + (ddl_lock.blocks_reads ? ", half switched" : "")});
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
  catalog.tables.ForEach([&](db::TableId /*id*/, const auto& table) {
    if (table->staged()) holdings.push_back({table->creator, kWorkTable, Shown(table->name)});
  });
  catalog.sql_tables.ForEach([&](const std::string& name, const auto& table) {
    const db::ServerId creator = catalog.Find(table->partitions.front().table)->creator;
    if (table->hidden) holdings.push_back({creator, kWorkTable, Shown(name)});
  });
  std::ranges::sort(holdings, {}, [](const Holding& holding) {
    return std::tie(holding.server, holding.kind, holding.what);
  });
  return holdings;
}

}  // namespace

Result<std::vector<const db::Table*>> PartsOf(const db::Catalog& catalog, const std::string& base) {
  if (!catalog.FindDefinition(base)) {
    return Fail(ErrorCode::kMissing,
                fmt::format("the store lacks the definition of {}; run ALTER TABLE ... FORCE on it",
                            Shown(base)));
  }
  std::vector<const db::Table*> parts;
  for (const db::Partition& partition : catalog.FindSqlTable(base)->partitions)
    parts.push_back(catalog.Find(partition.table));
  return parts;
}

Result<SqlTable> Summarize(const db::Catalog& catalog, const std::string& base) {
  CB_ASSIGN(const auto parts, PartsOf(catalog, base));
  const db::SqlTable& sql_table = *catalog.FindSqlTable(base);
  const db::BaseTableDefinition* base_table = parts.front()->base();
  SqlTable table{.stored_name = base,
                 .kind = !sql_table.definition->link.empty() ? "LINK"
                         : base_table == nullptr             ? "PACKED"
                         : base_table->external              ? "EXTERNAL"
                                                             : "CELLS",
                 .partitions = sql_table.partitioned() ? parts.size() : 0};
  for (const db::Table* part : parts) {
    table.rows += part->rows;
    for (const db::Layers& layers : part->indexes) table.bytes += db::StoredBytes(layers);
  }
  return table;
}

const db::Table& ColdPart::likely_current() const {
  const auto found = std::find_if(generations.rbegin(), generations.rend(),
                                  [](const db::Table* generation) { return generation->rows > 0; });
  return found == generations.rend() ? *generations.back() : **found;
}

std::vector<ColdPart> ColdPartsIn(const db::Catalog& catalog) {
  std::map<db::TierId, ColdPart> by_tier;
  catalog.tables.ForEach([&](db::TableId /*id*/, const auto& table) {
    if (table->tier != 0) by_tier[table->tier].generations.push_back(table.get());
  });
  std::vector<ColdPart> parts;
  for (auto& [tier, part] : by_tier) {
    // A copy makes many in one entry.
    std::ranges::sort(part.generations, {}, [](const db::Table* generation) {
      return std::pair(generation->defined_at, generation->created_ms);
    });
    parts.push_back(std::move(part));
  }
  std::ranges::sort(parts, {},
                    [](const ColdPart& part) { return part.generations.back()->created_ms; });
  return parts;
}

SqlTable Summarize(const ColdPart& part) {
  SqlTable table{.stored_name = part.name(), .kind = "TIERED", .rows = part.likely_current().rows};
  std::set<db::RunId> counted;
  for (const db::Table* generation : part.generations) {
    for (const db::Layers& layers : generation->indexes) {
      for (const db::Layer& layer : layers) {
        if (layer.run && counted.insert(layer.run->id).second)
          table.bytes += layer.run->stored_bytes;
      }
    }
  }
  return table;
}

Inventory TakeInventory(const db::Catalog& catalog) {
  Inventory inventory{.holdings = HoldingsIn(catalog)};
  catalog.sql_tables.ForEach([&](const std::string& name, const auto& table) {
    if (table->definition) inventory.tables.push_back(Summarize(catalog, name).value());
  });
  for (const ColdPart& part : ColdPartsIn(catalog)) inventory.tables.push_back(Summarize(part));
  std::ranges::stable_sort(inventory.tables, {}, &SqlTable::stored_name);
  return inventory;
}

}  // namespace coldbase::admin
