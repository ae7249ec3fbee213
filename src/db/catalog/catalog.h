// The whole state of a store after some journal entry.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "db/catalog/operation.h"
#include "db/catalog/shared_map.h"
#include "db/index/layer.h"

namespace coldbase::db {

struct TableState {
  TableId id = 0;
  std::string name;
  ServerId creator = 0;
  std::uint64_t defined_at = 0;  // The entry that made the definition.
  std::uint64_t emptied_at = 0;  // The entry that created or last truncated the table.
  std::uint64_t created_ms = 0;
  std::uint64_t updated_ms = 0;
  std::uint64_t rows = 0;
  std::uint64_t auto_increment = 0;  // Every value below this is used or reserved.
  SessionId temporary_in = 0;        // For a temporary table, the session that it ends with.
  bool built = false;    // It is a CELLS table whose HBase tables are there to be read and written.
  bool dropped = false;  // It is in a Drop, or is EXTERNAL and stays until its commits are applied.
  std::shared_ptr<const Description> description;  // Only the first part of a SQL table has one.
  std::uint64_t shaped_at = 0;  // The entry that last renamed it or changed its description.
  ServerId shaped_by = 0;
  std::uint64_t auto_increment_floor = 0;  // No value below this may be handed out any more.
  std::string proposed_version;
  std::uint64_t written_at = 0;  // The entry of its last commit.

  static auto Fields(auto& self) {
    return std::tie(self.id, self.name, self.creator, self.defined_at, self.emptied_at,
                    self.created_ms, self.updated_ms, self.rows, self.auto_increment,
                    self.temporary_in, self.built, self.dropped, self.description, self.shaped_at,
                    self.shaped_by, self.auto_increment_floor, self.proposed_version,
                    self.written_at);
  }
};

struct Table : TableState {
  std::shared_ptr<const TableDefinition> definition;
  std::shared_ptr<const TableDefinition> proposed;  // May be null.
  std::vector<Layers> indexes;

  // Of the index with this id, which is most likely at `position`. Null if there is none.
  const Layers* LayersOf(std::uint32_t index_id, std::size_t position) const;

  // Null unless the table has a base table.
  const BaseTableDefinition* base() const { return definition->base ? &*definition->base : nullptr; }
  // What its HBase tables are marked with. TRUNCATE changes it.
  std::string Owner() const;

  // Keeps the definition alive.
  std::shared_ptr<const format::Schema> SchemaOf(std::size_t index) const {
    return {definition, &definition->indexes[index].schema};
  }
};

// Names a table as somebody saw it. It goes stale when the table is dropped or redefined.
struct TableRef {
  TableId id = 0;
  std::uint64_t defined_at = 0;
  // If these are set, it also goes stale when another server renames or alters the table.
  std::uint64_t seen_at = UINT64_MAX;
  ServerId seen_by = 0;
};

// A run whose blocks must stay although no table has it: being written, or lately replaced.
struct PendingRun {
  RunId id = 0;
  bool obsolete = false;
  bool prepared = false;  // Stays until its transaction is finished, however long that takes.
  ServerId server = 0;
  SessionId session = 0;
  std::uint64_t since_ms = 0;
  std::weak_ptr<const Run> readers;  // Not stored. Live while this server may still read it.

  static auto Fields(auto& self) {
    return std::tie(self.id, self.obsolete, self.prepared, self.server, self.session,
                    self.since_ms);
  }
};

// HBase tables that may be there, and that no table needs any more.
struct PendingDeletion {
  std::string owner;
  std::string space;
  std::string name;
  ServerId server = 0;  // Which is to delete them.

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
  std::uint64_t memory_bytes = 0;    // Of all memory tables.
  std::uint64_t base_timestamp = 0;  // The last timestamp given to a commit's cells.
  SharedMap<TableId, std::shared_ptr<const Table>> tables;
  SharedMap<std::string, TableId> names;
  SharedMap<RunId, PendingRun> pending_runs;
  SharedMap<ServerId, std::uint64_t> acknowledged_names;
  SharedMap<std::uint64_t, std::shared_ptr<const PrepareWrites>> prepared;
  SharedMap<std::string, PendingDeletion> pending_deletions;  // By owner.
  // By HBase table: commits to it get later timestamps than this, whatever the clock says.
  SharedMap<std::string, std::uint64_t> timestamp_floors;
  SharedMap<std::string, TableId> described;  // By SQL table: the part with its description.
  // Names that a described table has left, and in which entry. The oldest are forgotten.
  SharedMap<std::string, std::uint64_t> name_tombstones;
  SharedMap<std::string, DdlLock> ddl_locks;
  SharedMap<std::string, std::shared_ptr<const Drop>> drops;  // By Drop::Key.
  SharedMap<std::uint32_t, ServerId> sql_servers;  // Who last wrote under each @@server_id.

  // Null if there is none. They last as long as the catalog.
  const Table* Find(TableId id) const;
  const Table* FindByName(const std::string& name) const;
  std::shared_ptr<const Description> Describe(const std::string& base) const;
  // The fence that keeps `server` from changing the stored table or SQL table of this name.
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
};

// Never changes, so holding one is a consistent view of every table.
using Snapshot = std::shared_ptr<const Catalog>;

Failure TableChanged();
Failure NameTaken(const std::string& name);
Failure HeldByPrepared();
// Says who holds the fence, and what to do if that server is gone.
Failure DdlLocked(ErrorCode code, const DdlLock& ddl_lock);

}  // namespace coldbase::db
