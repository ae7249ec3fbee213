#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/deadline.h"
#include "base/result.h"
#include "hbase/data.h"

namespace coldbase::hbase {

struct Cluster;

// Settings under the names and in the spelling of HBase's shell, such as VERSIONS = "1".
using Attributes = std::map<std::string, std::string>;

struct TableSchema {
  TableName name;
  Attributes attributes;
  std::map<std::string, Attributes> families;
};

// Namespaces, tables and regions. A change returns when HBase has finished it, and is
// kUnknownOutcome if it may still be under way. What is absent is kMissing, and a name that is
// taken is kAlreadyExists. Thread-safe. Must not outlive its client.
class Admin {
 public:
  explicit Admin(Cluster& cluster) : cluster_(cluster) {}

  Status CreateNamespace(const std::string& name, Deadline deadline);
  // Refused while it holds a table.
  Status DeleteNamespace(const std::string& name, Deadline deadline);
  Result<std::vector<TableName>> ListTables(const std::string& space, Deadline deadline);

  // The table starts with one region more than there are split keys.
  Status CreateTable(const TableSchema& schema, const std::vector<std::string>& split_keys,
                     Deadline deadline);
  Result<TableSchema> DescribeTable(const TableName& table, Deadline deadline);
  Status DisableTable(const TableName& table, Deadline deadline);
  Status EnableTable(const TableName& table, Deadline deadline);
  // Refused unless the table is disabled.
  Status DeleteTable(const TableName& table, Deadline deadline);

  // In key order, fresh from hbase:meta.
  Result<std::vector<Region>> ListRegions(const TableName& table, Deadline deadline);
  Status SplitRegion(const Region& region, std::string_view row, Deadline deadline);
  // To another server, of the master's choosing.
  Status MoveRegion(const Region& region, Deadline deadline);
  // Writes what the region holds in memory to a file.
  Status FlushRegion(const Region& region, Deadline deadline);

 private:
  Cluster& cluster_;
};

}  // namespace coldbase::hbase
