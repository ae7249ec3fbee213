#pragma once

#include <cstddef>
#include <functional>

#include "base/result.h"
#include "hbase/data.h"
#include "hbase/timed_client.h"

namespace coldbase::cells {

struct SampleStats {
  std::size_t rows = 0;
  bool whole_table = false;
};

// Visits `wanted` distinct rows, or every row if the table has fewer. The rows come in equal shares
// from the starts of regions that are spread over the whole table.
Result<SampleStats> SampleRows(const hbase::TimedClient& cluster, const hbase::TableName& table,
                               std::size_t wanted,
                               const std::function<void(const hbase::Row&)>& visit);

}  // namespace coldbase::cells
