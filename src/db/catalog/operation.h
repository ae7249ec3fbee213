// What a journal entry can say. These are stored: see docs/format.md before changing one.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <variant>
#include <vector>

#include "db/catalog/description.h"
#include "db/run/run.h"

namespace coldbase::db {

struct CreateTable {
  TableId table = 0;
  std::string name;
  TableDefinition definition;
  std::uint64_t auto_increment = 0;
  bool temporary = false;  // It ends with the writer's session.

  static auto Fields(auto& self) {
    return std::tie(self.table, self.name, self.definition, self.auto_increment, self.temporary);
  }
};

struct DropTable {
  TableId table = 0;
  std::uint64_t keep_ms = 0;  // Unless zero, a described PACKED table joins a Drop for this long.

  static auto Fields(auto& self) { return std::tie(self.table, self.keep_ms); }
};

struct RenameTable {
  TableId table = 0;
  std::string name;

  static auto Fields(auto& self) { return std::tie(self.table, self.name); }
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

// The first phase of a commit. Nothing shows yet, and nothing may stand in its way from now on.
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

// A definition that the table's rows fit as they are: columns appended, indexes left out. It has no
// effect until it is adopted, which waits until the SQL server is seen to have made the same
// change.
struct ProposeDefinition {
  TableId table = 0;
  TableDefinition definition;
  std::string version;  // Of the description that goes with it.

  static auto Fields(auto& self) { return std::tie(self.table, self.definition, self.version); }
};

struct AdoptDefinition {
  TableId table = 0;

  static auto Fields(auto& self) { return std::tie(self.table); }
};

struct ReserveRowIds {
  std::uint64_t end = 0;
  bool floor = false;  // Rows from another store have lower ids, which no server may use now.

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

// Gives up a reserved or a retired run. Its blocks may be deleted from then on.
struct ForgetRun {
  RunId run = 0;

  static auto Fields(auto& self) { return std::tie(self.run); }
};

// Later commits start a new memory table.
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

// The writing server's renames and drops have been applied up to this one.
struct AcknowledgeNames {
  std::uint64_t token = 0;

  static auto Fields(auto& self) { return std::tie(self.token); }
};

// A CELLS table's HBase tables have been made. What it holds by now counts as one commit.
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

// The HBase tables with this mark have been deleted.
struct FinishDeletion {
  std::string owner;
  static auto Fields(auto& self) { return std::tie(self.owner); }
};

// The stored tables that the description lists under this name are now that SQL table.
struct DescribeTable {
  std::string name;
  std::shared_ptr<const Description> description;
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

// Ends a Drop. Its tables come back as parts of `restored_as`, or go for good if that is empty.
struct EndDrop {
  std::string name;
  std::uint64_t id = 0;
  std::string restored_as;
  static auto Fields(auto& self) { return std::tie(self.name, self.id, self.restored_as); }
};

// Replaces TableDefinition::logical_schema. References to the table stay valid.
struct SetLogicalSchema {
  TableId table = 0;
  std::string logical_schema;

  static auto Fields(auto& self) { return std::tie(self.table, self.logical_schema); }
};

// The position in this list is stored: add at the end only.
using Operation =
    std::variant<CreateTable, DropTable, RenameTable, TruncateTable, WriteRows, SetAutoIncrement,
                 ReserveRun, ForgetRun, SealMemTable, ReplaceLayers, AcknowledgeNames,
                 ReserveRowIds, PrepareWrites, FinishPrepared, ProposeDefinition, AdoptDefinition,
                 BuildBaseTable, RecordApplied, RaiseTimestampFloor, FinishDeletion, DescribeTable,
                 TakeDdlLock, ReleaseDdlLock, EndDrop, SetLogicalSchema>;
using Operations = std::vector<Operation>;

struct JournalEntry {
  std::uint64_t number = 0;
  std::uint64_t token = 0;  // Tells this entry from a rival with the same number.
  ServerId server = 0;
  SessionId session = 0;
  std::uint64_t time_ms = 0;
  Operations operations;
  std::uint32_t sql_server = 0;  // The writer's @@server_id, or zero.

  static auto Fields(auto& self) {
    return std::tie(self.number, self.token, self.server, self.session, self.time_ms,
                    self.operations, self.sql_server);
  }
};

}  // namespace coldbase::db
