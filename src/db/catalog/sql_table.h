// SQL tables as the catalog knows them. A SQL table is a name and a definition over a list of
// partitions, and each partition is one stored table. These records are stored: see docs/format.md.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "db/catalog/definition.h"

namespace coldbase::db {

using SqlTableId = std::uint64_t;
using DdlId = std::uint64_t;  // Identifies one DDL statement, in the journal and in the intent log.

struct Partition {
  std::string name;  // Empty for the only partition of a table that is not partitioned.
  TableId table = 0;

  static auto Fields(auto& self) { return std::tie(self.name, self.table); }
  bool operator==(const Partition&) const = default;
};

// What a SQL server needs in order to open a table that it has never seen.
struct SqlDefinition {
  std::string version;  // Differs for each definition that a table has had.
  std::string bytes;    // Only the server's adapter reads these.
  // If this is set, the table is a link to "namespace/database/table", and has no rows of its own.
  std::string link;

  static auto Fields(auto& self) { return std::tie(self.version, self.bytes, self.link); }
  bool operator==(const SqlDefinition&) const = default;
};

struct SqlTable {
  SqlTableId id = 0;  // Stays the same when the table is renamed or altered.
  std::string name;
  std::vector<Partition> partitions;  // Never empty.
  // Null for a temporary table, and for an orphan: a table that no server is known to have defined.
  std::shared_ptr<const SqlDefinition> definition;
  // Set for a temporary table, and for a table that was set aside because it may hold rows.
  bool hidden = false;

  bool partitioned() const { return !partitions.front().name.empty(); }
  // Returns zero if the table has no such partition.
  TableId FindPartition(const std::string& partition) const {
    for (const Partition& candidate : partitions) {
      if (candidate.name == partition) return candidate.table;
    }
    return 0;
  }

  static auto Fields(auto& self) {
    return std::tie(self.id, self.name, self.partitions, self.definition, self.hidden);
  }
};

// While a server holds the DDL lock on a name, no other server may commit to the table of that
// name, change it, or give the name to another table.
struct DdlLock {
  std::string name;
  ServerId server = 0;
  DdlId ddl = 0;
  std::uint64_t taken_at = 0;  // The journal entry.
  std::uint64_t since_ms = 0;
  bool blocks_reads = false;  // Other servers cannot open the table either.

  static auto Fields(auto& self) {
    return std::tie(self.name, self.server, self.ddl, self.taken_at, self.since_ms,
                    self.blocks_reads);
  }
};

// A SQL table, or some of its partitions, that one statement dropped and that can be restored.
struct Drop {
  std::string name;
  std::uint64_t id = 0;  // The journal entry, which tells the drops of one name apart.
  ServerId server = 0;
  std::uint64_t dropped_ms = 0;
  std::uint64_t keep_ms = 0;
  SqlTable sql_table;           // As it was before the statement.
  std::vector<TableId> tables;  // The stored tables of the partitions that were dropped.

  static std::string Key(const std::string& name, std::uint64_t id) {
    return std::to_string(id) + ' ' + name;
  }
  static auto Fields(auto& self) {
    return std::tie(self.name, self.id, self.server, self.dropped_ms, self.keep_ms, self.sql_table,
                    self.tables);
  }
};

}  // namespace coldbase::db
