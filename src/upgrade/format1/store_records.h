// The records in a store of format 1. They describe bytes that exist, so they never change.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <variant>
#include <vector>

#include "format/schema.h"

namespace coldbase::upgrade::format1 {

// A CELLS table's column. `role` counts from 0 in the order that docs/format.md gives.
struct CellSlot {
  std::uint8_t role = 0;
  std::string column;
  std::string family;
  std::string qualifier;
  bool binary = false;
  bool binary_names = false;
  std::uint32_t width = 0;
  static auto Fields(auto& self) {
    return std::tie(self.role, self.column, self.family, self.qualifier, self.binary,
                    self.binary_names, self.width);
  }
};

struct FamilySetting {
  std::string name;
  std::string value;
  static auto Fields(auto& self) { return std::tie(self.name, self.value); }
};

// How a CELLS table lies in HBase.
struct CellDesign {
  std::string space;
  std::string name;
  bool named = false;
  bool external = false;
  std::uint8_t shape = 0;
  std::vector<CellSlot> slots;
  std::uint32_t anchor = 0;
  std::string separator;
  bool hide_prefix = false;
  std::uint32_t salt_buckets = 0;
  std::vector<FamilySetting> settings;
  std::uint64_t lifetime_s = 0;
  std::string split_source;
  std::vector<std::string> splits;
  static auto Fields(auto& self) {
    return std::tie(self.space, self.name, self.named, self.external, self.shape, self.slots,
                    self.anchor, self.separator, self.hide_prefix, self.salt_buckets, self.settings,
                    self.lifetime_s, self.split_source, self.splits);
  }
};

// The record that is encoded in TableDefinition::engine_data.
struct EngineData {
  std::vector<std::uint32_t> places;  // For each SQL column, its column in the primary index.
  std::vector<std::uint64_t> fingerprints;
  static auto Fields(auto& self) { return std::tie(self.places, self.fingerprints); }
};

struct IndexDefinition {
  format::Schema schema;
  std::uint32_t unique_parts = 0;
  std::vector<std::uint32_t> primary_columns;
  std::uint32_t id = 0;
  static auto Fields(auto& self) {
    return std::tie(self.schema, self.unique_parts, self.primary_columns, self.id);
  }
};

struct TableDefinition {
  std::vector<IndexDefinition> indexes;
  std::string engine_data;
  std::optional<CellDesign> cells;
  static auto Fields(auto& self) { return std::tie(self.indexes, self.engine_data, self.cells); }
};

// The files of a SQL table. Each partition is a stored table, and the first carries this record.
struct Description {
  std::string version;
  std::string frm;
  std::string par;
  std::vector<std::string> parts;  // What each stored table adds to the SQL table's name.
  std::string link;
  static auto Fields(auto& self) {
    return std::tie(self.version, self.frm, self.par, self.parts, self.link);
  }
};

struct Run {
  std::uint64_t id = 0;
  std::uint64_t root_ordinal = 0;
  std::uint64_t root_bytes = 0;
  std::uint32_t height = 0;
  std::uint64_t entries = 0;
  std::uint64_t tombstones = 0;
  std::uint64_t stored_bytes = 0;
  std::string first_key;
  std::string last_key;
  std::vector<std::uint64_t> distinct;
  static auto Fields(auto& self) {
    return std::tie(self.id, self.root_ordinal, self.root_bytes, self.height, self.entries,
                    self.tombstones, self.stored_bytes, self.first_key, self.last_key,
                    self.distinct);
  }
};

// The operations of a journal entry. state.cc says what each one does.

struct CreateTable {
  std::uint64_t table = 0;
  std::string name;
  TableDefinition definition;
  std::uint64_t auto_increment = 0;
  bool temporary = false;
  static auto Fields(auto& self) {
    return std::tie(self.table, self.name, self.definition, self.auto_increment, self.temporary);
  }
};

struct DropTable {
  std::uint64_t table = 0;
  std::uint64_t keep_ms = 0;
  static auto Fields(auto& self) { return std::tie(self.table, self.keep_ms); }
};

struct RenameTable {
  std::uint64_t table = 0;
  std::string name;
  static auto Fields(auto& self) { return std::tie(self.table, self.name); }
};

struct TruncateTable {
  std::uint64_t table = 0;
  static auto Fields(auto& self) { return std::tie(self.table); }
};

struct IndexChanges {
  std::vector<Run> runs;
  std::string rows;
  static auto Fields(auto& self) { return std::tie(self.runs, self.rows); }
};

struct WriteRows {
  std::uint64_t table = 0;
  std::int64_t added_rows = 0;
  std::uint64_t auto_increment = 0;
  std::vector<IndexChanges> indexes;
  static auto Fields(auto& self) {
    return std::tie(self.table, self.added_rows, self.auto_increment, self.indexes);
  }
};

struct SetAutoIncrement {
  std::uint64_t table = 0;
  std::uint64_t next = 0;
  bool floor = false;
  static auto Fields(auto& self) { return std::tie(self.table, self.next, self.floor); }
};

struct ReserveRun {
  std::uint64_t run = 0;
  static auto Fields(auto& self) { return std::tie(self.run); }
};

struct ForgetRun {
  std::uint64_t run = 0;
  static auto Fields(auto& self) { return std::tie(self.run); }
};

struct SealMemTable {
  std::uint64_t table = 0;
  std::uint32_t index = 0;
  static auto Fields(auto& self) { return std::tie(self.table, self.index); }
};

struct ReplaceLayers {
  std::uint64_t table = 0;
  std::uint32_t index = 0;
  std::vector<std::uint64_t> layers;
  std::optional<Run> run;
  static auto Fields(auto& self) { return std::tie(self.table, self.index, self.layers, self.run); }
};

struct AcknowledgeNames {
  std::uint64_t token = 0;
  static auto Fields(auto& self) { return std::tie(self.token); }
};

struct ReserveRowIds {
  std::uint64_t end = 0;
  bool floor = false;
  static auto Fields(auto& self) { return std::tie(self.end, self.floor); }
};

struct PrepareWrites {
  std::uint64_t id = 0;
  std::vector<WriteRows> writes;
  std::uint64_t server = 0;
  static auto Fields(auto& self) { return std::tie(self.id, self.writes, self.server); }
};

struct FinishPrepared {
  std::uint64_t id = 0;
  bool commit = false;
  static auto Fields(auto& self) { return std::tie(self.id, self.commit); }
};

struct ProposeDefinition {
  std::uint64_t table = 0;
  TableDefinition definition;
  std::string version;
  static auto Fields(auto& self) { return std::tie(self.table, self.definition, self.version); }
};

struct AdoptDefinition {
  std::uint64_t table = 0;
  static auto Fields(auto& self) { return std::tie(self.table); }
};

struct BuildBaseTable {
  std::uint64_t table = 0;
  static auto Fields(auto& self) { return std::tie(self.table); }
};

struct RecordApplied {
  std::uint64_t table = 0;
  std::uint64_t timestamp = 0;
  static auto Fields(auto& self) { return std::tie(self.table, self.timestamp); }
};

struct RaiseTimestampFloor {
  std::string hbase_table;
  std::uint64_t timestamp = 0;
  static auto Fields(auto& self) { return std::tie(self.hbase_table, self.timestamp); }
};

struct FinishDeletion {
  std::string owner;
  static auto Fields(auto& self) { return std::tie(self.owner); }
};

struct DescribeTable {
  std::string name;
  std::optional<Description> description;
  static auto Fields(auto& self) { return std::tie(self.name, self.description); }
};

struct TakeDdlLock {
  std::string name;
  static auto Fields(auto& self) { return std::tie(self.name); }
};

struct ReleaseDdlLock {
  std::string name;
  static auto Fields(auto& self) { return std::tie(self.name); }
};

struct EndDrop {
  std::string name;
  std::uint64_t id = 0;
  std::string restored_as;
  static auto Fields(auto& self) { return std::tie(self.name, self.id, self.restored_as); }
};

using Operation =
    std::variant<CreateTable, DropTable, RenameTable, TruncateTable, WriteRows, SetAutoIncrement,
                 ReserveRun, ForgetRun, SealMemTable, ReplaceLayers, AcknowledgeNames,
                 ReserveRowIds, PrepareWrites, FinishPrepared, ProposeDefinition, AdoptDefinition,
                 BuildBaseTable, RecordApplied, RaiseTimestampFloor, FinishDeletion, DescribeTable,
                 TakeDdlLock, ReleaseDdlLock, EndDrop>;

struct JournalEntry {
  std::uint64_t number = 0;
  std::uint64_t token = 0;
  std::uint64_t server = 0;
  std::uint64_t session = 0;
  std::uint64_t time_ms = 0;
  std::vector<Operation> operations;
  std::uint32_t sql_server = 0;  // The writer's @@server_id. Zero if a command wrote the entry.
  static auto Fields(auto& self) {
    return std::tie(self.number, self.token, self.server, self.session, self.time_ms,
                    self.operations, self.sql_server);
  }
};

// The records of a checkpoint.

struct TableState {
  std::uint64_t id = 0;
  std::string name;
  std::uint64_t creator = 0;
  std::uint64_t defined_at = 0;
  std::uint64_t emptied_at = 0;
  std::uint64_t created_ms = 0;
  std::uint64_t updated_ms = 0;
  std::uint64_t rows = 0;
  std::uint64_t auto_increment = 0;
  std::uint64_t temporary_in = 0;
  bool built = false;
  bool dropped = false;
  std::optional<Description> description;
  std::uint64_t shaped_at = 0;
  std::uint64_t shaped_by = 0;
  std::uint64_t auto_increment_floor = 0;
  std::string proposed_version;
  std::uint64_t written_at = 0;
  static auto Fields(auto& self) {
    return std::tie(self.id, self.name, self.creator, self.defined_at, self.emptied_at,
                    self.created_ms, self.updated_ms, self.rows, self.auto_increment,
                    self.temporary_in, self.built, self.dropped, self.description, self.shaped_at,
                    self.shaped_by, self.auto_increment_floor, self.proposed_version,
                    self.written_at);
  }
};

// A run, or else a memtable.
struct Layer {
  std::uint64_t id = 0;
  std::optional<Run> run;
  std::string rows;  // Each is behind its length. Of two rows with one key, the later wins.
  bool open = false;
  std::uint64_t timestamp = 0;
  static auto Fields(auto& self) {
    return std::tie(self.id, self.run, self.rows, self.open, self.timestamp);
  }
};

struct Table {
  TableState state;
  TableDefinition definition;
  std::vector<std::vector<Layer>> indexes;
  std::optional<TableDefinition> proposed;
  static auto Fields(auto& self) {
    return std::tie(self.state, self.definition, self.indexes, self.proposed);
  }
};

struct PendingRun {
  std::uint64_t id = 0;
  bool obsolete = false;
  bool prepared = false;
  std::uint64_t server = 0;
  std::uint64_t session = 0;
  std::uint64_t since_ms = 0;
  static auto Fields(auto& self) {
    return std::tie(self.id, self.obsolete, self.prepared, self.server, self.session,
                    self.since_ms);
  }
};

struct Acknowledgement {
  std::uint64_t server = 0;
  std::uint64_t token = 0;
  static auto Fields(auto& self) { return std::tie(self.server, self.token); }
};

struct PendingDeletion {
  std::string owner;
  std::string space;
  std::string name;
  std::uint64_t server = 0;
  static auto Fields(auto& self) {
    return std::tie(self.owner, self.space, self.name, self.server);
  }
};

struct NameTombstone {
  std::string name;
  std::uint64_t since = 0;
  static auto Fields(auto& self) { return std::tie(self.name, self.since); }
};

struct DdlLock {
  std::string name;
  std::uint64_t server = 0;
  std::uint64_t taken_at = 0;
  std::uint64_t since_ms = 0;
  bool switching = false;  // The stored tables no longer match the description.
  std::optional<Description> before;
  static auto Fields(auto& self) {
    return std::tie(self.name, self.server, self.taken_at, self.since_ms, self.switching,
                    self.before);
  }
};

// A dropped SQL table, or some of its partitions, that can be brought back.
struct Drop {
  std::string name;
  std::uint64_t id = 0;
  std::uint64_t server = 0;
  std::uint64_t dropped_ms = 0;
  std::uint64_t keep_ms = 0;
  std::optional<Description> description;
  std::vector<std::uint64_t> tables;
  static auto Fields(auto& self) {
    return std::tie(self.name, self.id, self.server, self.dropped_ms, self.keep_ms,
                    self.description, self.tables);
  }
};

struct SqlServer {
  std::uint32_t sql_server = 0;
  std::uint64_t server = 0;
  static auto Fields(auto& self) { return std::tie(self.sql_server, self.server); }
};

struct Image {
  std::uint64_t number = 0;
  std::uint64_t next_layer_id = 0;
  std::vector<Table> tables;
  std::vector<PendingRun> pending_runs;
  std::vector<Acknowledgement> acknowledged_names;
  std::uint64_t next_row_id = 0;
  std::vector<PrepareWrites> prepared;
  std::uint64_t base_timestamp = 0;
  std::vector<PendingDeletion> pending_deletions;
  std::vector<RaiseTimestampFloor> timestamp_floors;
  std::vector<NameTombstone> name_tombstones;
  std::vector<DdlLock> ddl_locks;
  std::vector<Drop> drops;
  std::vector<SqlServer> sql_servers;
  std::uint64_t row_id_floor = 0;
  static auto Fields(auto& self) {
    return std::tie(self.number, self.next_layer_id, self.tables, self.pending_runs,
                    self.acknowledged_names, self.next_row_id, self.prepared, self.base_timestamp,
                    self.pending_deletions, self.timestamp_floors, self.name_tombstones,
                    self.ddl_locks, self.drops, self.sql_servers, self.row_id_floor);
  }
};

struct PartContents {
  std::variant<Image, std::vector<JournalEntry>> contents;
  static auto Fields(auto& self) { return std::tie(self.contents); }
};

struct CheckpointPart {
  std::uint64_t id = 0;
  std::uint64_t generation = 0;
  std::uint64_t bytes = 0;
  static auto Fields(auto& self) { return std::tie(self.id, self.generation, self.bytes); }
};

struct Root {
  std::uint64_t store_id = 0;
  std::uint64_t generation = 0;
  std::uint64_t creator = 0;
  std::uint64_t ring_slots = 0;
  std::uint64_t covered = 0;
  std::vector<CheckpointPart> parts;
  static auto Fields(auto& self) {
    return std::tie(self.store_id, self.generation, self.creator, self.ring_slots, self.covered,
                    self.parts);
  }
};

}  // namespace coldbase::upgrade::format1
