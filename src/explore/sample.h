#pragma once

#include <cstddef>
#include <functional>

#include "base/result.h"
#include "explore/site.h"
#include "hbase/data.h"

namespace coldbase::explore {

struct Sampled {
  std::size_t rows = 0;
  bool whole_table = false;
};

// Visits `wanted` different rows, or all if there are fewer, in like shares from the starts of
// regions all over the table.
Result<Sampled> Sample(const Site& site, const hbase::TableName& table, std::size_t wanted,
                       const std::function<void(const hbase::Row&)>& visit);

}  // namespace coldbase::explore
