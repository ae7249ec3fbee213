// What a journal entry can say. These are stored: see docs/format.md before changing one.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <variant>
#include <vector>

#include "db/catalog/sql_table.h"
#include "db/run/run.h"
#include "format/record.h"

namespace coldbase::db {

// Makes a stored table, which is "staged" until a ReplaceSqlTables makes it a partition.
struct CreateTable {
  TableId table = 0;
  std::string name;
  TableDefinition definition;
  std::uint64_t auto_increment = 0;
  bool temporary = false;  // The table is dropped once the writer's session is over.
  std::string partition;
  DdlId staged_by = 0;  // Zero if the same entry makes the table a partition.

  static auto Fields(auto& self) {
    return std::tie(self.table, self.name, self.definition, self.auto_increment, self.temporary,
                    self.partition, self.staged_by);
  }
};

// Drops a stored table, with no way to undrop it. The table must be staged, be a generation, or be
// the only partition of its SQL table, which is then dropped too.
struct DropTable {
  TableId table = 0;

  static auto Fields(auto& self) { return std::tie(self.table); }
};

// Creates, alters, renames and drops SQL tables, all at once. Each partition of an added table is
// staged, or is a partition of a removed table. The removed tables' other partitions are dropped.
struct ReplaceSqlTables {
  std::vector<std::string> removed;
  // A table that has no definition here keeps that of the removed table with the same id.
  std::vector<SqlTable> added;
  std::uint64_t keep_ms = 0;  // For how long the dropped partitions can be restored. See Drop.

  static auto Fields(auto& self) { return std::tie(self.removed, self.added, self.keep_ms); }
};

struct TruncateTable {
  TableId table = 0;

  static auto Fields(auto& self) { return std::tie(self.table); }
};

// Applied in this order: the runs, oldest first, and then the rows.
struct IndexChanges {
  std::vector<Run> runs;
  std::string rows;  // Each as format::AppendRow makes it, behind its length.

  static auto Fields(auto& self) { return std::tie(self.runs, self.rows); }
};

// One transaction's changes to one table.
struct WriteRows {
  TableId table = 0;
  std::int64_t added_rows = 0;
  std::uint64_t auto_increment = 0;  // The table's rises to at least this.
  std::vector<IndexChanges> indexes;

  static auto Fields(auto& self) {
    return std::tie(self.table, self.added_rows, self.auto_increment, self.indexes);
  }
};

// The first phase of a two-phase commit. The rows do not show yet, but no later entry may make the
// commit impossible.
struct PrepareWrites {
  std::uint64_t id = 0;
  std::vector<WriteRows> writes;
  ServerId server = 0;  // Filled in by the replay.

  static auto Fields(auto& self) { return std::tie(self.id, self.writes, self.server); }
};

// The second phase. Harmless to repeat, and for a transaction that was never prepared.
struct FinishPrepared {
  std::uint64_t id = 0;
  bool commit = false;

  static auto Fields(auto& self) { return std::tie(self.id, self.commit); }
};

// An index that has been built from the rows that a table has. See db/index_builder.h.
struct BuiltIndex {
  std::uint32_t id = 0;
  std::vector<Run> runs;  // The oldest first. Each is reserved.

  static auto Fields(auto& self) { return std::tie(self.id, self.runs); }
};

// The first half of an in-place ALTER: a definition that the table's rows fit as they are, such as
// one with appended columns or with other indexes. The proposal has no effect until it is adopted,
// which happens once the SQL server is seen to have installed the matching SQL definition.
struct ProposeDefinition {
  TableId table = 0;
  TableDefinition definition;
  std::string version;  // Of the SqlDefinition that goes with the proposal.
  // The indexes that the table lacks so far. If there are any, a change to the table's rows
  // withdraws the proposal.
  std::vector<BuiltIndex> built;

  static auto Fields(auto& self) {
    return std::tie(self.table, self.definition, self.version, self.built);
  }
};

// Gives up the proposed definition, with the runs of its new indexes.
struct WithdrawDefinition {
  TableId table = 0;

  static auto Fields(auto& self) { return std::tie(self.table); }
};

struct AdoptDefinition {
  TableId table = 0;

  static auto Fields(auto& self) { return std::tie(self.table); }
};

// A table with no primary key gives each row an id. This reserves the ids below `end`.
struct ReserveRowIds {
  std::uint64_t end = 0;
  // Set when rows are copied in from another store, where they may have got any id below `end`.
  // Servers then give up the lower ids that they had reserved.
  bool floor = false;

  static auto Fields(auto& self) { return std::tie(self.end, self.floor); }
};

struct SetAutoIncrement {
  TableId table = 0;
  std::uint64_t next = 0;
  bool floor = false;  // Lower values that servers have reserved must not be used either.

  static auto Fields(auto& self) { return std::tie(self.table, self.next, self.floor); }
};

// Reserves a run id, or renews the reservation.
struct ReserveRun {
  RunId run = 0;

  static auto Fields(auto& self) { return std::tie(self.run); }
};

// Gives up a pending or an obsolete run. Its blocks may be deleted from then on.
struct ForgetRun {
  RunId run = 0;

  static auto Fields(auto& self) { return std::tie(self.run); }
};

// Later commits start a new memtable.
struct SealMemTable {
  TableId table = 0;
  std::uint32_t index = 0;

  static auto Fields(auto& self) { return std::tie(self.table, self.index); }
};

// Puts a run, or nothing, in the place of adjacent layers that are not open.
struct ReplaceLayers {
  TableId table = 0;
  std::uint32_t index = 0;
  std::vector<std::uint64_t> layers;
  std::optional<Run> run;

  static auto Fields(auto& self) { return std::tie(self.table, self.index, self.layers, self.run); }
};

// Records that the base table, which holds a CELLS table's rows in HBase, has been created. The
// rows that the table already has are then written to it as if one commit had made them.
struct BuildBaseTable {
  TableId table = 0;
  static auto Fields(auto& self) { return std::tie(self.table); }
};

// HBase has the table's commits up to this timestamp, so their layers go.
struct RecordApplied {
  TableId table = 0;
  std::uint64_t timestamp = 0;
  static auto Fields(auto& self) { return std::tie(self.table, self.timestamp); }
};

// Later commits to the HBase table get timestamps above this one.
struct RaiseTimestampFloor {
  std::string hbase_table;
  std::uint64_t timestamp = 0;
  static auto Fields(auto& self) { return std::tie(self.hbase_table, self.timestamp); }
};

// Records that the HBase tables of a dropped CELLS table have been deleted. `owner` is the
// attribute by which those tables were recognized.
struct FinishDeletion {
  std::string owner;
  static auto Fields(auto& self) { return std::tie(self.owner); }
};

struct TakeDdlLock {
  std::string name;
  DdlId ddl = 0;
  bool blocks_reads = false;
  static auto Fields(auto& self) { return std::tie(self.name, self.ddl, self.blocks_reads); }
};

struct ReleaseDdlLock {
  std::string name;
  static auto Fields(auto& self) { return std::tie(self.name); }
};

// Ends a Drop. Its stored tables go for good, unless `restore` is set. They are then staged, and
// the same entry makes them partitions.
struct EndDrop {
  std::string name;
  std::uint64_t id = 0;
  bool restore = false;
  static auto Fields(auto& self) { return std::tie(self.name, self.id, self.restore); }
};

// Replaces TableDefinition::logical_schema. References to the table stay valid.
struct SetLogicalSchema {
  TableId table = 0;
  std::string logical_schema;

  static auto Fields(auto& self) { return std::tie(self.table, self.logical_schema); }
};

// Makes a stored table that is a generation of a tiered table's cold part. See db/gc/generations.h.
struct CreateGeneration {
  TableId table = 0;
  TierId tier = 0;
  std::string name;
  TableDefinition definition;
  std::uint64_t rows = 0;
  // The runs of each index, oldest first. Each is reserved, or is in another table already.
  std::vector<std::vector<Run>> indexes;
  // The generation is a copy from another store, so it belongs to no server yet.
  bool copied = false;
  std::uint64_t created_ms = 0;  // Of the original, for a copy.
  TableId source = 0;            // Where to look first for the runs that are not reserved.

  static auto Fields(auto& self) {
    return std::tie(self.table, self.tier, self.name, self.definition, self.rows, self.indexes,
                    self.copied, self.created_ms, self.source);
  }
  static auto Features(const auto& /*self*/) {
    return std::array{format::Feature{"tiered-tables", true}};
  }
};

// The position in this list is stored: add at the end only.
using Operation =
    std::variant<CreateTable, DropTable, ReplaceSqlTables, TruncateTable, WriteRows,
                 SetAutoIncrement, ReserveRun, ForgetRun, SealMemTable, ReplaceLayers,
                 ReserveRowIds, PrepareWrites, FinishPrepared, ProposeDefinition, AdoptDefinition,
                 BuildBaseTable, RecordApplied, RaiseTimestampFloor, FinishDeletion, TakeDdlLock,
                 ReleaseDdlLock, EndDrop, SetLogicalSchema, CreateGeneration, WithdrawDefinition>;
using Operations = std::vector<Operation>;

struct JournalEntry {
  std::uint64_t number = 0;
  std::uint64_t token = 0;  // Tells this entry from a rival with the same number.
  ServerId server = 0;
  SessionId session = 0;
  std::uint64_t time_ms = 0;
  Operations operations;
  std::uint32_t sql_server = 0;  // The writer's @@server_id, or zero.
  // If not zero, the entry claims the read lease for terms of this length.
  std::uint64_t read_lease_ms = 0;

  static auto Fields(auto& self) {
    return std::tie(self.number, self.token, self.server, self.session, self.time_ms,
                    self.operations, self.sql_server, self.read_lease_ms);
  }
};

}  // namespace coldbase::db
