// Reads or writes of many rows: sorted out by server, sent side by side, and repeated one by one.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "base/deadline.h"
#include "base/result.h"
#include "hbase/cluster.h"
#include "hbase/data.h"

namespace coldbase::hbase {

// These keep the contracts of Client::Get and Client::Mutate.
Result<std::vector<Row>> GetRows(Cluster& cluster, const TableName& table,
                                 std::span<const std::string_view> keys, const Selection& columns,
                                 const Versions& versions, Deadline deadline);
Status MutateRows(Cluster& cluster, const TableName& table, std::span<const Mutation> mutations,
                  Durability durability, Deadline deadline);

}  // namespace coldbase::hbase
