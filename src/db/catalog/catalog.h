// The whole state of a store after some journal entry.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "db/catalog/operation.h"
#include "db/catalog/read_lease_record.h"
#include "db/catalog/shared_map.h"
#include "db/index/layer.h"

namespace coldbase::db {

// What the catalog records about a stored table, other than its definition and its layers.
struct TableState {
  TableId id = 0;
  // The names of its SQL table and of its partition. A staged or dropped table has the names that
  // it was created or dropped under, and cannot be found by them.
  std::string name;
  std::string partition;
  SqlTableId sql_table = 0;  // Zero if the table is staged, dropped, or a generation.
  DdlId staged_by = 0;
  ServerId creator = 0;
  std::uint64_t defined_at = 0;  // The entry that made the definition.
  std::uint64_t emptied_at = 0;  // The entry that created or last truncated the table.
  std::uint64_t created_ms = 0;
  std::uint64_t updated_ms = 0;
  std::uint64_t rows = 0;
  std::uint64_t auto_increment = 0;  // Every value below this is used or reserved.
  SessionId temporary_in = 0;        // For a temporary table, the session that it ends with.
  bool built = false;                // The table has a base table, which HBase has made.
  // The table is kept by a Drop, or its base table is external and still lacks some of its commits.
  bool dropped = false;
  std::uint64_t altered_at = 0;  // The entry that last created, renamed or altered its SQL table.
  ServerId altered_by = 0;
  std::uint64_t auto_increment_floor = 0;  // No value below this may be handed out any more.
  std::string proposed_version;
  std::uint64_t written_at = 0;  // The entry of its last commit.
  TierId tier = 0;               // Set if the table is a generation. See db/gc/generations.h.

  // Whether a DDL statement has created the table, and has not been published yet.
  bool staged() const { return sql_table == 0 && !dropped && tier == 0; }

  static auto Fields(auto& self) {
    return std::tie(self.id, self.name, self.partition, self.sql_table, self.staged_by,
                    self.creator, self.defined_at, self.emptied_at, self.created_ms,
                    self.updated_ms, self.rows, self.auto_increment, self.temporary_in, self.built,
                    self.dropped, self.altered_at, self.altered_by, self.auto_increment_floor,
                    self.proposed_version, self.written_at, self.tier);
  }
  static auto Features(const auto& self) {
    return std::array{format::Feature{"tiered-tables", self.tier != 0}};
  }
};

// A stored table: a set of indexes with the same rows. It is one partition of a SQL table.
struct Table : TableState {
  std::shared_ptr<const TableDefinition> definition;
  std::shared_ptr<const TableDefinition> proposed;  // May be null.
  std::vector<BuiltIndex> proposed_indexes;         // As ProposeDefinition::built.
  std::vector<Layers> indexes;
  // The last entry in which a server other than `altered_by` altered its SQL table. This is not
  // stored, so it is unknown in a catalog that was read from an image.
  std::optional<std::uint64_t> altered_by_other_at;

  // The last entry in which a server other than this one may have altered its SQL table.
  std::uint64_t AlteredByOtherAt(ServerId server) const {
    return altered_by == server ? altered_by_other_at.value_or(altered_at) : altered_at;
  }

  // The layers of the index with this id, which is most likely at `position`. Null if there is
  // none.
  const Layers* LayersOf(std::uint32_t index_id, std::size_t position) const;

  // Null unless the table has a base table.
  const BaseTableDefinition* base() const {
    return definition->base ? &*definition->base : nullptr;
  }
  // A new mapping may read the columns of earlier commits differently, so those commits must have
  // reached the base table before the proposed definition is adopted.
  bool MustDrainToAdopt() const {
    return base() != nullptr && base()->remappable && !indexes.front().empty();
  }
  // The mark by which the table's HBase tables are known to be its own. TRUNCATE changes the mark.
  std::string Owner() const;

  // Keeps the definition alive.
  std::shared_ptr<const format::Schema> SchemaOf(std::size_t index) const {
    return {definition, &definition->indexes[index].schema};
  }
};

// Names a stored table as a caller saw it. The reference goes stale when the table is dropped or
// redefined.
struct TableRef {
  TableId id = 0;
  std::uint64_t defined_at = 0;
  // If these are set, it also goes stale when a server other than `seen_by` renames or alters the
  // SQL table after entry `seen_at`.
  std::uint64_t seen_at = UINT64_MAX;
  ServerId seen_by = 0;
};

// A run whose blocks must stay although no table has it. It is being written, or it is obsolete:
// it was replaced so recently that a reader may still need it.
struct PendingRun {
  RunId id = 0;
  bool obsolete = false;
  // The run is in a prepared transaction or a proposed definition, and stays until that is decided,
  // however long it takes.
  bool prepared = false;
  ServerId server = 0;
  SessionId session = 0;
  std::uint64_t since_ms = 0;
  std::weak_ptr<const Run> readers;  // Not stored. Live while this server may still read it.

  static auto Fields(auto& self) {
    return std::tie(self.id, self.obsolete, self.prepared, self.server, self.session,
                    self.since_ms);
  }
};

// HBase tables that no table needs any more, and that may not have been deleted yet.
struct PendingDeletion {
  std::string owner;
  std::string space;
  std::string name;
  ServerId server = 0;  // Only this server may delete them.

  hbase::TableName table() const { return {space, name}; }
  static auto Fields(auto& self) {
    return std::tie(self.owner, self.space, self.name, self.server);
  }
};

struct Catalog {
  std::uint64_t number = 0;  // Of the last entry applied.
  std::uint64_t next_layer_id = 1;
  std::uint64_t next_row_id = 0;
  std::uint64_t row_id_floor = 0;
  std::uint64_t memory_bytes = 0;    // Of all memtables.
  std::uint64_t base_timestamp = 0;  // The last timestamp given to a commit's cells.
  SharedMap<TableId, std::shared_ptr<const Table>> tables;
  SharedMap<std::string, std::shared_ptr<const SqlTable>> sql_tables;  // By name.
  SharedMap<SqlTableId, std::string> sql_table_names;
  SharedMap<RunId, PendingRun> pending_runs;
  SharedMap<std::uint64_t, std::shared_ptr<const PrepareWrites>> prepared;
  SharedMap<std::string, PendingDeletion> pending_deletions;  // By owner.
  // By HBase table: commits to it get later timestamps than this, whatever the clock says.
  SharedMap<std::string, std::uint64_t> timestamp_floors;
  // The names that a SQL table has left, each with the entry in which it left. They tell a table
  // that was dropped from one that the store has lost. The oldest tombstones are forgotten.
  SharedMap<std::string, std::uint64_t> name_tombstones;
  SharedMap<std::string, DdlLock> ddl_locks;
  SharedMap<std::string, std::shared_ptr<const Drop>> drops;  // By Drop::Key.
  SharedMap<std::uint32_t, ServerId> sql_servers;  // Who last wrote under each @@server_id.
  ReadLeaseRecord read_lease;

  // These return null if there is no such table. The result lasts as long as the catalog.
  const Table* Find(TableId id) const;
  const SqlTable* FindSqlTable(const std::string& name) const;
  const SqlTable* FindSqlTable(SqlTableId id) const;
  const Table* FindByName(const std::string& name, const std::string& partition = {}) const;
  std::shared_ptr<const SqlDefinition> FindDefinition(const std::string& name) const;
  // The DDL lock of another server that keeps `server` from changing the table of this name.
  const DdlLock* DdlLockAgainst(ServerId server, const std::string& name) const;
  bool DdlLockedBy(ServerId server, const std::string& name) const;
  // kTableChanged if the reference is stale.
  Result<const Table*> Resolve(const TableRef& ref) const;

  // The prepared transactions that change the table.
  std::vector<std::uint64_t> PreparedOn(TableId table) const;
  std::uint64_t TimestampFloor(const std::string& hbase_table) const;
  bool IsReserved(RunId run) const;
  // Every run whose blocks must stay, sorted.
  std::vector<RunId> NeededRuns() const;

  // Enters the table in both maps of SQL tables.
  void AddSqlTable(SqlTable table);
};

// A snapshot never changes, so it is a consistent view of every table.
using Snapshot = std::shared_ptr<const Catalog>;

Failure TableChanged();
Failure NameTaken(const std::string& name);
Failure HeldByPrepared();
// Says that one of this server's own statements still has the name, and what to do about that.
Failure DdlUnfinished(const std::string& name);
// Says which server holds the DDL lock, and what to do if that server is gone.
Failure DdlLocked(ErrorCode code, const DdlLock& ddl_lock);

}  // namespace coldbase::db
