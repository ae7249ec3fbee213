// The record of one DDL statement in a server's intent log. db/ddl_manager.h tells the protocol.
// This record is stored: see docs/format.md.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include "db/catalog/sql_table.h"

namespace coldbase::db {

// The comments give the meaning of DdlIntent::names.
enum class DdlKind : std::uint8_t {
  kCreate,    // The new table.
  kDrop,      // The table.
  kRename,    // Every old and new name. The tables keep their definitions.
  kAlter,     // The table, and then its new name if it gets one. Either side may be another engine.
  kExchange,  // A partitioned table, and the table that changes places with one of its partitions.
  kDetach,    // A partitioned table, and the new table that one of its partitions becomes.
  kAttach,    // A partitioned table, and the table that becomes a new partition of it.
};

enum class DdlState : std::uint8_t {
  kRunning,
  kRollingBack,  // The SQL server has been seen to undo the statement.
  kDecided,      // `after` is final, and waits to be published in the journal.
};

struct DdlIntent {
  DdlId id = 0;
  std::uint64_t store_id = 0;
  DdlKind kind = DdlKind::kCreate;
  DdlState state = DdlState::kRunning;
  std::vector<std::string> names;
  // The version of the definition that the SQL server had for the first name, in any engine.
  std::string old_version;
  // The SQL tables that had the names when the statement began. The definitions are left out.
  std::vector<SqlTable> before;
  // The stored tables that the statement has made, by the partition names that they are to have.
  std::vector<Partition> created;
  // The SQL tables that replace `before`. A table without a definition keeps the one that it has.
  // While a rename or an exchange is running, this is the result of its steps so far.
  std::vector<SqlTable> after;
  std::uint64_t keep_ms = 0;  // For how long the rows that the statement drops can be restored.
  std::string server_data;    // What the adapter needs to repair the SQL server's own files.

  bool Covers(const std::string& name) const {
    return std::ranges::find(names, name) != names.end();
  }

  static auto Fields(auto& self) {
    return std::tie(self.id, self.store_id, self.kind, self.state, self.names, self.old_version,
                    self.before, self.created, self.after, self.keep_ms, self.server_data);
  }
};

}  // namespace coldbase::db
