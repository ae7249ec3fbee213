#include "upgrade/convert.h"

#include <memory>
#include <utility>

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

std::shared_ptr<const db::Description> ConvertDescription(
    const std::optional<format1::Description>& old) {
  if (!old) return nullptr;
  return std::make_shared<const db::Description>(
      db::Description{old->version, old->frm, old->par, old->parts, old->link});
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
          .name = old.name,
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
          .description = ConvertDescription(old.description),
          .shaped_at = old.shaped_at,
          .shaped_by = old.shaped_by,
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

void ConvertDdlState(const format1::State& state, db::CatalogImage& image) {
  for (const auto& [name, since] : state.name_tombstones) {
    image.name_tombstones.push_back({name, since});
  }
  for (const auto& [name, lock] : state.ddl_locks) {
    image.ddl_locks.push_back({name, lock.server, lock.taken_at, lock.since_ms, lock.switching,
                               ConvertDescription(lock.before)});
  }
  for (const auto& [key, drop] : state.drops) {
    image.drops.push_back({drop.name, drop.id, drop.server, drop.dropped_ms, drop.keep_ms,
                           ConvertDescription(drop.description), drop.tables});
  }
  for (const auto& [server, token] : state.acknowledged_names) {
    image.acknowledged_names.push_back({server, token});
  }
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
    if (!converted) return Within("table " + table.state.name, converted.error());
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
  db::LocalState state{.server = file.server, .store_id = file.store_id};
  for (const format1::NameChange& old : file.name_changes) {
    state.name_changes.push_back({.token = old.token,
                                  .store_id = old.store_id,
                                  .from = old.from,
                                  .to = old.to,
                                  .table = old.table,
                                  .displaces = old.displaces,
                                  .whole = old.whole,
                                  .keep_ms = old.keep_ms,
                                  .cautious = old.cautious,
                                  .undoes_create = old.undoes_create});
  }
  return format::SealRecord(format::Kind::kLocalFile, "", state);
}

}  // namespace coldbase::upgrade
