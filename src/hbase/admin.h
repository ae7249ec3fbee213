#pragma once

#include <map>
#include <optional>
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

struct NamespaceSchema {
  std::string name;
  Attributes properties;
};

struct TableSchema {
  TableName name;
  Attributes attributes;
  std::map<std::string, Attributes> families;
};

struct LiveServer {
  Endpoint rpc;
  std::optional<Endpoint> web;  // Unset if its web UI is off.
};

// Namespaces, tables and regions. A change returns when HBase has finished it, and is
// kUnknownOutcome if it may still be under way. What is absent is kMissing, and a name that is
// taken is kAlreadyExists. Thread-safe. Must not outlive its client.
class Admin {
 public:
  explicit Admin(Cluster& cluster) : cluster_(cluster) {}

  // The active master, and then the RegionServers.
  Result<std::vector<LiveServer>> ListServers(Deadline deadline);

  // In order of name.
  Result<std::vector<std::string>> ListNamespaces(Deadline deadline);
  Result<NamespaceSchema> DescribeNamespace(const std::string& name, Deadline deadline);
  Status CreateNamespace(const NamespaceSchema& schema, Deadline deadline);
  Status CreateNamespace(const std::string& name, Deadline deadline) {
    return CreateNamespace(NamespaceSchema{name}, deadline);
  }
  // Replaces all of its properties.
  Status ModifyNamespace(const NamespaceSchema& schema, Deadline deadline);
  // Refused while it holds a table.
  Status DeleteNamespace(const std::string& name, Deadline deadline);
  Result<std::vector<TableName>> ListTables(const std::string& space, Deadline deadline);
  // Of every namespace but HBase's own, in the master's order.
  Result<std::vector<TableName>> ListAllTables(Deadline deadline);

  // The table starts with one region more than there are split keys.
  Status CreateTable(const TableSchema& schema, const std::vector<std::string>& split_keys,
                     Deadline deadline);
  Result<TableSchema> DescribeTable(const TableName& table, Deadline deadline);
  Status AddFamily(const TableName& table, const std::string& family, const Attributes& attributes,
                   Deadline deadline);
  // Replaces all of the family's attributes.
  Status ModifyFamily(const TableName& table, const std::string& family,
                      const Attributes& attributes, Deadline deadline);
  // False if it is disabled, or on the way there.
  Result<bool> IsEnabled(const TableName& table, Deadline deadline);
  Status DisableTable(const TableName& table, Deadline deadline);
  Status EnableTable(const TableName& table, Deadline deadline);
  // Refused unless the table is disabled.
  Status DeleteTable(const TableName& table, Deadline deadline);
  // Likewise. Afterwards it is enabled.
  Status TruncateTable(const TableName& table, bool keep_regions, Deadline deadline);

  // In key order, fresh from hbase:meta.
  Result<std::vector<Region>> ListRegions(const TableName& table, Deadline deadline);
  Status SplitRegion(const Region& region, std::string_view row, Deadline deadline);
  // To another server, of the master's choosing.
  Status MoveRegion(const Region& region, Deadline deadline);
  // Writes what the region holds in memory to a file.
  Status FlushRegion(const Region& region, Deadline deadline);
  // Asks for a compaction, and does not wait. This and IsCompacting follow a region that has
  // moved; of one that has split, they reach only the first part.
  Status CompactRegion(const Region& region, Deadline deadline, bool major = true);
  // Whether a compaction of any kind has chosen its files and not yet ended.
  Result<bool> IsCompacting(const Region& region, Deadline deadline);

 private:
  Cluster& cluster_;
};

}  // namespace coldbase::hbase
