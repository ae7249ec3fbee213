#include "upgrade/convert.h"

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <utility>

#include "base/bytes.h"
#include "base/text.h"
#include "db/catalog/image.h"
#include "db/local/local_state.h"
#include "format/record.h"
#include "upgrade/format1/reader.h"

namespace coldbase::upgrade {
namespace {

db::Run ConvertRun(const format1::Run& run) {
  return {.id = run.id,
          .root_ordinal = run.root_ordinal,
          .root_bytes = run.root_bytes,
          .height = run.height,
          .entries = run.entries,
          .tombstones = run.tombstones,
          .stored_bytes = run.stored_bytes,
          .first_key = run.first_key,
          .last_key = run.last_key,
          .distinct = run.distinct};
}

// Format 1 named a stored table by its SQL table, then "#P#", then its partition.
std::string PartitionOf(const std::string& stored_name) {
  const std::size_t mark = stored_name.find("#P#");
  return mark == std::string::npos ? "" : stored_name.substr(mark + 3);
}

// The bytes are as the MariaDB adapter packs them: see docs/format.md.
std::shared_ptr<const db::SqlDefinition> ConvertDescription(const format1::Description& old) {
  db::SqlDefinition definition{.version = old.version, .link = old.link};
  AppendSized(definition.bytes, old.frm);
  AppendSized(definition.bytes, old.par);
  return std::make_shared<const db::SqlDefinition>(std::move(definition));
}

// The table layer's two records, the column layout and the design of a CELLS table, have the same
// members as in format 1. So they only need today's encoding. The logical schema stays empty until
// a server opens the table.
Result<db::TableDefinition> ConvertDefinition(const format1::TableDefinition& old) {
  db::TableDefinition definition;
  for (const format1::IndexDefinition& index : old.indexes) {
    definition.indexes.push_back(
        {index.schema, index.unique_parts, index.primary_columns, index.id});
  }
  if (!old.engine_data.empty()) {
    CB_ASSIGN(const auto layout, format1::Decode<format1::EngineData>(old.engine_data));
    definition.layout = format::EncodeRecord(layout);
  }
  if (old.cells) {
    definition.base = {.space = old.cells->space,
                       .name = old.cells->name,
                       .external = old.cells->external,
                       .rows_expire = old.cells->lifetime_s != 0,
                       .remappable = old.cells->shape != 0,
                       .layout = format::EncodeRecord(*old.cells)};
  }
  return definition;
}

db::TableState ConvertTableState(const format1::TableState& old) {
  return {.id = old.id,
          .name = format1::BaseName(old.name),
          .partition = PartitionOf(old.name),
          .creator = old.creator,
          .defined_at = old.defined_at,
          .emptied_at = old.emptied_at,
          .created_ms = old.created_ms,
          .updated_ms = old.updated_ms,
          .rows = old.rows,
          .auto_increment = old.auto_increment,
          .temporary_in = old.temporary_in,
          .built = old.built,
          .dropped = old.dropped,
          .altered_at = old.shaped_at,
          .altered_by = old.shaped_by,
          .auto_increment_floor = old.auto_increment_floor,
          .proposed_version = old.proposed_version,
          .written_at = old.written_at};
}

Result<db::TableImage> ConvertTable(format1::Table& old) {
  db::TableImage table{.state = ConvertTableState(old.state)};
  CB_ASSIGN(table.definition, ConvertDefinition(old.definition));
  if (old.proposed) {
    CB_ASSIGN(table.proposed, ConvertDefinition(*old.proposed));
  }
  for (std::vector<format1::Layer>& old_layers : old.indexes) {
    std::vector<db::LayerImage>& layers = table.indexes.emplace_back();
    for (format1::Layer& layer : old_layers) {
      layers.push_back({.id = layer.id,
                        .run = layer.run ? std::optional(ConvertRun(*layer.run)) : std::nullopt,
                        .rows = std::move(layer.rows),
                        .open = layer.open,
                        .timestamp = layer.timestamp});
    }
  }
  return table;
}

db::PrepareWrites ConvertPrepared(const format1::PrepareWrites& old) {
  db::PrepareWrites prepared{.id = old.id, .server = old.server};
  for (const format1::WriteRows& old_write : old.writes) {
    db::WriteRows write{old_write.table, old_write.added_rows, old_write.auto_increment};
    for (const format1::IndexChanges& old_changes : old_write.indexes) {
      db::IndexChanges changes{.rows = old_changes.rows};
      for (const format1::Run& run : old_changes.runs) changes.runs.push_back(ConvertRun(run));
      write.indexes.push_back(std::move(changes));
    }
    prepared.writes.push_back(std::move(write));
  }
  return prepared;
}

// Returns null unless the table's description is known to fit its stored tables. In the middle of
// DDL, the description could be that of the table before the statement.
const format1::Description* FindTrustedDescription(const format1::State& state,
                                                   const std::string& name, std::uint64_t carrier) {
  const std::optional<format1::Description>& description =
      state.tables.at(carrier).state.description;
  if (!description || description->parts.empty()) return nullptr;
  const auto lock = state.ddl_locks.find(name);
  const bool outdated = lock != state.ddl_locks.end() && lock->second.switching &&
                        lock->second.before && lock->second.before->version == description->version;
  const bool whole = std::ranges::all_of(description->parts, [&](const std::string& part) {
    return state.names.contains(name + part);
  });
  return whole && !outdated ? &*description : nullptr;
}

// Each stored table that has a name becomes a partition of exactly one SQL table. One that no
// description lists belongs to a table without a definition, for which the servers' files stand.
std::map<std::string, db::SqlTable> GroupSqlTables(const format1::State& state) {
  std::map<std::string, db::SqlTable> tables;
  std::set<std::uint64_t> described;
  for (const auto& [name, carrier] : state.described) {
    const format1::Description* description = FindTrustedDescription(state, name, carrier);
    if (description == nullptr) continue;
    db::SqlTable& table = tables[name];
    table.definition = ConvertDescription(*description);
    for (const std::string& part : description->parts) {
      table.partitions.push_back({PartitionOf(part), state.names.at(name + part)});
      described.insert(table.partitions.back().table);
    }
  }
  for (const auto& [stored_name, id] : state.names) {
    if (described.contains(id)) continue;
    std::string name = format1::BaseName(stored_name);
    const auto owner = tables.find(name);
    const bool displaced = format1::IsUsersName(name) && Contains(stored_name, "#displaced-");
    if (displaced || (owner != tables.end() && owner->second.definition)) name += "#displaced";
    tables[name].partitions.push_back({PartitionOf(stored_name), id});
  }
  for (auto& [name, table] : tables) {
    table.id = table.partitions.front().table;
    table.name = name;
    table.hidden = !format1::IsUsersName(name);
  }
  return tables;
}

db::Drop ConvertDrop(const format1::State& state, const format1::Drop& old) {
  db::Drop drop{old.name,           old.id,    old.server, old.dropped_ms, old.keep_ms,
                {.name = old.name}, old.tables};
  if (!old.description) return drop;
  drop.sql_table.definition = ConvertDescription(*old.description);
  std::map<std::string, std::uint64_t> kept;
  for (const std::uint64_t id : old.tables) {
    if (const auto table = state.tables.find(id); table != state.tables.end())
      kept[table->second.state.name] = id;
  }
  for (const std::string& part : old.description->parts)
    drop.sql_table.partitions.push_back({PartitionOf(part), kept[old.name + part]});
  return drop;
}

// The DDL locks get no intent, so a lock's server releases it as soon as it runs again.
void ConvertDdlState(const format1::State& state, db::CatalogImage& image) {
  const std::map<std::string, db::SqlTable> sql_tables = GroupSqlTables(state);
  std::map<db::TableId, const db::SqlTable*> owners;
  for (const auto& [name, table] : sql_tables) {
    image.sql_tables.push_back(table);
    for (const db::Partition& partition : table.partitions) owners[partition.table] = &table;
  }
  for (db::TableImage& table : image.tables) {
    const auto owner = owners.find(table.state.id);
    if (owner == owners.end()) continue;
    table.state.sql_table = owner->second->id;
    table.state.name = owner->second->name;
  }
  for (const auto& [name, since] : state.name_tombstones) {
    if (!sql_tables.contains(name)) image.name_tombstones.push_back({name, since});
  }
  for (const auto& [name, lock] : state.ddl_locks) {
    image.ddl_locks.push_back({.name = name,
                               .server = lock.server,
                               .ddl = lock.taken_at,
                               .taken_at = lock.taken_at,
                               .since_ms = lock.since_ms,
                               .blocks_reads = lock.switching});
  }
  for (const auto& [key, drop] : state.drops) image.drops.push_back(ConvertDrop(state, drop));
}

}  // namespace

Result<db::Catalog> ConvertCatalog(format1::State state) {
  db::CatalogImage image{.number = state.number,
                         .next_layer_id = state.next_layer_id,
                         .next_row_id = state.next_row_id,
                         .base_timestamp = state.base_timestamp,
                         .row_id_floor = state.row_id_floor};
  for (auto& [id, table] : state.tables) {
    Result<db::TableImage> converted = ConvertTable(table);
    if (!converted) return WithContext("table " + table.state.name, converted.error());
    image.tables.push_back(std::move(*converted));
  }
  ConvertDdlState(state, image);
  for (const auto& [id, run] : state.pending_runs) {
    image.pending_runs.push_back(
        {id, run.obsolete, run.prepared, run.server, run.session, run.since_ms});
  }
  for (const auto& [id, prepared] : state.prepared) {
    image.prepared.push_back(ConvertPrepared(prepared));
  }
  for (const auto& [owner, deletion] : state.pending_deletions) {
    image.pending_deletions.push_back({owner, deletion.space, deletion.name, deletion.server});
  }
  for (const auto& [name, floor] : state.timestamp_floors) {
    image.timestamp_floors.push_back({name, floor});
  }
  for (const auto& [sql_server, server] : state.sql_servers) {
    image.sql_servers.push_back({sql_server, server});
  }
  return db::FromImage(std::move(image));
}

std::string ConvertStateFile(const format1::StateFile& file) {
  const db::LocalState state{.server = file.server, .store_id = file.store_id};
  return format::SealRecord(format::Kind::kLocalFile, "", state);
}

}  // namespace coldbase::upgrade
