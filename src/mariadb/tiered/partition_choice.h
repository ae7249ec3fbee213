#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "db/scan/condition.h"
#include "mariadb/server.h"
#include "table/layout/row_mapping.h"

namespace coldbase::mariadb {

// The number of the record's partition or subpartition. Returns nullopt if the table has none for
// it, and zero for a table that is not partitioned.
std::optional<std::uint32_t> PartitionOf(TABLE& table, const uchar* record);

// For two LIST partitionings by the same expression. It may fail to see that two values are equal.
bool HasAllListValues(partition_info& after, partition_info& before);

// Some of a table's partitions. The cold part is not partitioned, so each cold row's partition is
// computed from its values. The table must outlive this object.
class PartitionChoice {
 public:
  // Those that the statement may read.
  static PartitionChoice ToRead(TABLE& table);
  // Those that have one of the names, or whose partition has.
  static PartitionChoice Named(TABLE& table, List<const char>& names, bool subpartitions_too);

  bool Contains(const uchar* record) const;
  // A condition on an index that all chosen rows pass. It must not outlive this object.
  db::Condition ToCondition(const table::RowMapping& mapping, std::uint32_t index) const;

 private:
  class RangeTest;

  explicit PartitionChoice(TABLE& table) : table_(&table) {}

  TABLE* table_;
  std::vector<bool> chosen_;
};

}  // namespace coldbase::mariadb
