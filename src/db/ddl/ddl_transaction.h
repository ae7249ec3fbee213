#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "db/ddl/intent_log.h"
#include "db/ddl/outcome.h"
#include "db/settings.h"

namespace coldbase::db {

// How the SQL server names one stored table. `table` may be the name of one of its work tables.
struct PartitionPath {
  std::string table;
  std::string partition;

  bool operator==(const PartitionPath&) const = default;
};

// One running DDL statement, which holds the DDL locks on its names. The SQL server creates,
// renames and drops stored tables one at a time, and this object follows those steps in memory.
// Nothing shows in the catalog's SQL tables until the statement has ended. DdlManager begins and
// ends a transaction. Thread-safe.
class DdlTransaction {
 public:
  DdlTransaction(DdlIntent intent, Dictionary dictionary, IntentLog& log, Journal& journal,
                 const Settings& settings);

  DdlId id() const { return id_; }
  DdlKind kind() const { return kind_; }
  // Whether the transaction has locked the name, or has had a work table under it. False once the
  // transaction has been decided.
  bool Knows(const std::string& table) const;
  // Whether the steps so far have left a table under the name.
  bool HasTable(const std::string& table) const;
  // Returns nullopt unless the transaction knows the table name, and zero if the path is unused.
  std::optional<TableId> Find(const PartitionPath& path) const;
  // Every stored table that the statement began with, or has made.
  std::vector<TableId> InvolvedTables() const;

  // Makes a stored table. `final_partition` is the partition name that it has if the statement
  // succeeds. This is the only step that needs the store or fails on a full disk.
  Status Create(const PartitionPath& path, const std::string& final_partition,
                const TableDefinition& definition, std::uint64_t auto_increment);
  // These fail only with kNoSuchTable or kAlreadyExists.
  Status Rename(const PartitionPath& from, const PartitionPath& to);
  Status RenameWholeTable(const std::string& from, const std::string& to);
  Status Drop(const PartitionPath& path);

  // Records the outcome in the intent log. It does nothing the second time. After an error, which
  // comes from the dictionary, the transaction is still running.
  Status Decide();

 private:
  void RecordStep();

  const DdlId id_;
  const DdlKind kind_;
  const Dictionary dictionary_;
  IntentLog& log_;
  Journal& journal_;
  const Settings& settings_;
  mutable std::mutex mutex_;  // Guards the members below.
  DdlIntent intent_;
  Bindings bindings_;  // Empty once the transaction has been decided.
};

}  // namespace coldbase::db
