// What the optimizer asks about an index.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "db/index/layer.h"
#include "db/run/block_reader.h"

namespace coldbase::db {

// Entries from `low` to before `high` (empty: the end). Exact for one run without deletions, and
// otherwise rather too high. Reads the blocks at both ends.
Result<std::uint64_t> EstimateRange(BlockReader& reader, const format::Schema& schema,
                                    std::span<const Layer> layers, std::string_view low,
                                    std::string_view high);

// [i]: how many entries share one value of the first i + 1 key parts, on average. No network.
std::vector<double> EntriesPerKey(const format::Schema& schema, std::span<const Layer> layers);

// The runs' bytes in the store, and the memory tables' bytes in memory.
std::uint64_t StoredBytes(std::span<const Layer> layers);

}  // namespace coldbase::db
