#pragma once

#include <cstdint>
#include <span>

#include "db/index/layer.h"

namespace coldbase::db {

// Returns the adjacent runs of an index that should be compacted now, or an empty span. The policy
// is size-tiered: runs of similar size are merged, so an entry is rewritten a logarithmic number of
// times. `rows` is the table's row count.
std::span<const Layer> PickCompaction(std::span<const Layer> layers, std::uint64_t rows);

}  // namespace coldbase::db
