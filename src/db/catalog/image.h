// A catalog in the form that a checkpoint stores.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "base/result.h"
#include "db/catalog/catalog.h"

namespace coldbase::db {

struct LayerImage {
  std::uint64_t id = 0;
  std::optional<Run> run;
  std::string rows;  // Of a memtable, as in IndexChanges.
  bool open = false;
  std::uint64_t timestamp = 0;

  static auto Fields(auto& self) {
    return std::tie(self.id, self.run, self.rows, self.open, self.timestamp);
  }
};

struct TableImage {
  TableState state;
  TableDefinition definition;
  std::vector<std::vector<LayerImage>> indexes;
  std::optional<TableDefinition> proposed;
  std::vector<BuiltIndex> proposed_indexes;

  static auto Fields(auto& self) {
    return std::tie(self.state, self.definition, self.indexes, self.proposed,
                    self.proposed_indexes);
  }
};

struct NameTombstoneImage {
  std::string name;
  std::uint64_t since = 0;

  static auto Fields(auto& self) { return std::tie(self.name, self.since); }
};

struct SqlServerImage {
  std::uint32_t sql_server = 0;
  ServerId server = 0;

  static auto Fields(auto& self) { return std::tie(self.sql_server, self.server); }
};

struct CatalogImage {
  std::uint64_t number = 0;
  std::uint64_t next_layer_id = 0;
  std::vector<TableImage> tables;
  std::vector<PendingRun> pending_runs;
  std::vector<SqlTable> sql_tables;
  std::uint64_t next_row_id = 0;
  std::vector<PrepareWrites> prepared;
  std::uint64_t base_timestamp = 0;
  std::vector<PendingDeletion> pending_deletions;
  std::vector<RaiseTimestampFloor> timestamp_floors;
  std::vector<NameTombstoneImage> name_tombstones;
  std::vector<DdlLock> ddl_locks;
  std::vector<Drop> drops;
  std::vector<SqlServerImage> sql_servers;
  std::uint64_t row_id_floor = 0;
  ReadLeaseRecord read_lease;

  static auto Fields(auto& self) {
    return std::tie(self.number, self.next_layer_id, self.tables, self.pending_runs,
                    self.sql_tables, self.next_row_id, self.prepared, self.base_timestamp,
                    self.pending_deletions, self.timestamp_floors, self.name_tombstones,
                    self.ddl_locks, self.drops, self.sql_servers, self.row_id_floor,
                    self.read_lease);
  }
};

CatalogImage ToImage(const Catalog& catalog);
Result<Catalog> FromImage(CatalogImage image);

}  // namespace coldbase::db
