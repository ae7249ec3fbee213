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

// Visits `wanted` distinct rows, or every row if the table has fewer. The table's regions are
// grouped into key ranges, and an equal share of the rows is read from the start of each range.
Result<SampleStats> SampleRows(const hbase::TimedClient& cluster, const hbase::TableName& table,
                               std::size_t wanted,
                               const std::function<void(const hbase::Row&)>& visit);

}  // namespace coldbase::cells
