// What the optimizer asks about an index.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "db/index/layer.h"
#include "db/run/block_reader.h"

namespace coldbase::db {

// Estimates the entries in [low, high), where an empty `high` is no bound. The result is exact for
// one run without tombstones, and otherwise tends to be too high. Reads the blocks at both ends.
Result<std::uint64_t> EstimateRange(BlockReader& reader, const format::Schema& schema,
                                    std::span<const Layer> layers, std::string_view low,
                                    std::string_view high);

// Element i is the average number of entries that share a value of the first i + 1 key parts. Does
// not use the network.
std::vector<double> EntriesPerKey(const format::Schema& schema, std::span<const Layer> layers);

// Returns the runs' bytes in the store plus the memtables' bytes in memory.
std::uint64_t StoredBytes(std::span<const Layer> layers);

}  // namespace coldbase::db
