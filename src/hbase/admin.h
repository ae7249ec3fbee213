// HBase's administrative calls.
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

// Manages namespaces, tables and regions. A call that changes something returns when HBase has
// finished the change, or fails with kUnknownOutcome if the change may still be running. A call
// fails with kMissing if its object does not exist, and with kAlreadyExists if the name is taken.
// Thread-safe. An Admin must not outlive its client.
class Admin {
 public:
  explicit Admin(Cluster& cluster) : cluster_(cluster) {}

  // Returns the active master, and then the RegionServers.
  Result<std::vector<LiveServer>> ListServers(Deadline deadline);

  // Returns the names, sorted.
  Result<std::vector<std::string>> ListNamespaces(Deadline deadline);
  Result<NamespaceSchema> DescribeNamespace(const std::string& name, Deadline deadline);
  Status CreateNamespace(const NamespaceSchema& schema, Deadline deadline);
  Status CreateNamespace(const std::string& name, Deadline deadline) {
    return CreateNamespace(NamespaceSchema{name}, deadline);
  }
  // Replaces all of the namespace's properties.
  Status ModifyNamespace(const NamespaceSchema& schema, Deadline deadline);
  // HBase refuses this while the namespace holds a table.
  Status DeleteNamespace(const std::string& name, Deadline deadline);
  Result<std::vector<TableName>> ListTables(const std::string& space, Deadline deadline);
  // Returns the tables of every namespace but HBase's own, in the master's order.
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
  // Returns false if the table is disabled, or is being disabled.
  Result<bool> IsEnabled(const TableName& table, Deadline deadline);
  Status DisableTable(const TableName& table, Deadline deadline);
  Status EnableTable(const TableName& table, Deadline deadline);
  // HBase refuses this unless the table is disabled.
  Status DeleteTable(const TableName& table, Deadline deadline);
  // HBase refuses this unless the table is disabled. Afterwards the table is enabled.
  Status TruncateTable(const TableName& table, bool keep_regions, Deadline deadline);

  // Returns the regions in key order, read from hbase:meta and not from the cache.
  Result<std::vector<Region>> ListRegions(const TableName& table, Deadline deadline);
  Status SplitRegion(const Region& region, std::string_view row, Deadline deadline);
  // Moves the region to another server, which the master chooses.
  Status MoveRegion(const Region& region, Deadline deadline);
  // Flushes the region's memstore to a file.
  Status FlushRegion(const Region& region, Deadline deadline);
  // Requests a compaction, and does not wait for it. This and IsCompacting follow a region that has
  // moved. If the region has split, they reach only its first daughter.
  Status CompactRegion(const Region& region, Deadline deadline, bool major = true);
  // Whether a compaction of any kind has chosen its files and not yet ended.
  Result<bool> IsCompacting(const Region& region, Deadline deadline);

 private:
  Cluster& cluster_;
};

}  // namespace coldbase::hbase
