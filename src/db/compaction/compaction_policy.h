#pragma once

#include <cstdint>
#include <span>

#include "db/index/layer.h"

namespace coldbase::db {

// The adjacent runs of an index that are worth merging now; empty if none are. Runs of like size
// merge, so an entry is rewritten a logarithmic number of times. `rows` is the table's row count.
std::span<const Layer> PickCompaction(std::span<const Layer> layers, std::uint64_t rows);

}  // namespace coldbase::db
