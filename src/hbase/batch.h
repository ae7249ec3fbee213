// Reads and writes of many rows. The rows are grouped by server, the calls run concurrently, and
// only the rows that failed are retried.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "base/deadline.h"
#include "base/result.h"
#include "hbase/cluster.h"
#include "hbase/data.h"

namespace coldbase::hbase {

// These implement Client::Get and Client::Mutate, and have the same contracts.
Result<std::vector<Row>> GetRows(Cluster& cluster, const TableName& table,
                                 std::span<const std::string_view> keys, const Selection& columns,
                                 const Versions& versions, Deadline deadline);
Status MutateRows(Cluster& cluster, const TableName& table, std::span<const Mutation> mutations,
                  Durability durability, Deadline deadline);

}  // namespace coldbase::hbase
