#include "db/catalog/image.h"

#include <algorithm>
#include <map>

#include "db/index/layer.h"

namespace coldbase::db {
namespace {

LayerImage ToImage(const Layer& layer) {
  LayerImage image{.id = layer.id, .open = layer.open, .timestamp = layer.timestamp};
  if (layer.run) {
    image.run = *layer.run;
  } else {
    layer.memtable->AppendNewestRows(image.rows, layer.memtable_entries);
  }
  return image;
}

Result<Layer> FromImage(LayerImage image, const format::Schema& schema) {
  Layer layer{.id = image.id, .open = image.open, .timestamp = image.timestamp};
  if (image.run) {
    layer.run = std::make_shared<const Run>(std::move(*image.run));
  } else {
    layer.memtable = std::make_shared<MemTable>();
    CB_TRY(AddRows(image.rows, schema, layer));
  }
  return layer;
}

}  // namespace

CatalogImage ToImage(const Catalog& catalog) {
  CatalogImage image{.number = catalog.number,
                     .next_layer_id = catalog.next_layer_id,
                     .next_row_id = catalog.next_row_id,
                     .base_timestamp = catalog.base_timestamp,
                     .row_id_floor = catalog.row_id_floor,
                     .read_lease = catalog.read_lease};
  catalog.tables.ForEach([&](TableId /*id*/, const auto& table) {
    TableImage& copy = image.tables.emplace_back();
    copy.state = static_cast<const TableState&>(*table);
    copy.definition = *table->definition;
    if (table->proposed) copy.proposed = *table->proposed;
    copy.proposed_indexes = table->proposed_indexes;
    for (const Layers& layers : table->indexes) {
      copy.indexes.emplace_back();
      for (const Layer& layer : layers) copy.indexes.back().push_back(ToImage(layer));
    }
  });
  catalog.pending_runs.ForEach(
      [&](RunId /*id*/, const PendingRun& run) { image.pending_runs.push_back(run); });
  catalog.sql_tables.ForEach(
      [&](const std::string& /*name*/, const auto& table) { image.sql_tables.push_back(*table); });
  catalog.prepared.ForEach(
      [&](std::uint64_t /*id*/, const auto& prepared) { image.prepared.push_back(*prepared); });
  catalog.pending_deletions.ForEach(
      [&](const std::string& /*owner*/, const PendingDeletion& deletion) {
        image.pending_deletions.push_back(deletion);
      });
  catalog.timestamp_floors.ForEach([&](const std::string& name, std::uint64_t timestamp) {
    image.timestamp_floors.push_back({name, timestamp});
  });
  catalog.name_tombstones.ForEach([&](const std::string& name, std::uint64_t since) {
    image.name_tombstones.push_back({name, since});
  });
  catalog.ddl_locks.ForEach([&](const std::string& /*name*/, const DdlLock& ddl_lock) {
    image.ddl_locks.push_back(ddl_lock);
  });
  catalog.drops.ForEach(
      [&](const std::string& /*key*/, const auto& drop) { image.drops.push_back(*drop); });
  catalog.sql_servers.ForEach([&](std::uint32_t sql_server, ServerId server) {
    image.sql_servers.push_back({sql_server, server});
  });
  return image;
}

Result<Catalog> FromImage(CatalogImage image) {
  Catalog catalog{.number = image.number,
                  .next_layer_id = image.next_layer_id,
                  .next_row_id = image.next_row_id,
                  .row_id_floor = image.row_id_floor,
                  .base_timestamp = image.base_timestamp,
                  .read_lease = image.read_lease};
  // Generations share runs, and garbage collection tells by one pointer whether a run has readers.
  std::map<RunId, std::shared_ptr<const Run>> runs;
  for (TableImage& stored : image.tables) {
    if (stored.indexes.size() != stored.definition.indexes.size()) {
      return Fail(ErrorCode::kCorrupt, "a table's layers do not match its indexes");
    }
    auto table = std::make_shared<Table>();
    static_cast<TableState&>(*table) = std::move(stored.state);
    table->definition = std::make_shared<const TableDefinition>(std::move(stored.definition));
    if (stored.proposed)
      table->proposed = std::make_shared<const TableDefinition>(*stored.proposed);
    table->proposed_indexes = std::move(stored.proposed_indexes);
    for (std::size_t index = 0; index < stored.indexes.size(); ++index) {
      Layers& layers = table->indexes.emplace_back();
      for (LayerImage& layer : stored.indexes[index]) {
        CB_ASSIGN(layers.emplace_back(), FromImage(std::move(layer), *table->SchemaOf(index)));
        catalog.memory_bytes += layers.back().memory_bytes;
        if (auto& run = layers.back().run) run = runs.try_emplace(run->id, run).first->second;
      }
    }
    catalog.tables.Set(table->id, table);
  }
  for (const auto& [name, since] : image.name_tombstones) catalog.name_tombstones.Set(name, since);
  for (const DdlLock& ddl_lock : image.ddl_locks) catalog.ddl_locks.Set(ddl_lock.name, ddl_lock);
  for (const Drop& drop : image.drops) {
    catalog.drops.Set(Drop::Key(drop.name, drop.id), std::make_shared<const Drop>(drop));
  }
  for (const auto& [sql_server, server] : image.sql_servers)
    catalog.sql_servers.Set(sql_server, server);
  for (const PendingDeletion& deletion : image.pending_deletions)
    catalog.pending_deletions.Set(deletion.owner, deletion);
  for (const auto& [name, timestamp] : image.timestamp_floors)
    catalog.timestamp_floors.Set(name, timestamp);
  for (const PendingRun& run : image.pending_runs) catalog.pending_runs.Set(run.id, run);
  for (SqlTable& table : image.sql_tables) {
    const auto is_stored = [&](const Partition& partition) {
      return catalog.Find(partition.table) != nullptr;
    };
    if (table.partitions.empty() || !std::ranges::all_of(table.partitions, is_stored))
      return Fail(ErrorCode::kCorrupt, "a partition of " + table.name + " is not in the catalog");
    catalog.AddSqlTable(std::move(table));
  }
  for (const PrepareWrites& prepared : image.prepared) {
    catalog.prepared.Set(prepared.id, std::make_shared<const PrepareWrites>(prepared));
  }
  return catalog;
}

}  // namespace coldbase::db
