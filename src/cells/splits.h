// Where the regions of a new table start.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace coldbase::cells {

enum class Alphabet : std::uint8_t { kHexadecimal, kDecimal, kBytes };

// Returns the split keys that divide a table evenly into `regions` regions, as HBase's
// RegionSplitter does. Each key has eight digits or bytes of the alphabet.
std::vector<std::string> EvenSplits(Alphabet alphabet, std::uint32_t regions);

// Parses a list of split points in any order, and returns their row keys, sorted. An item with a
// \xNN escape is taken as a raw row key. Any other item is converted by `key_of`. Blank and
// repeated items are ignored.
Result<std::vector<std::string>> ReadSplits(
    std::string_view list, char separator,
    const std::function<Result<std::string>(const std::string&)>& key_of);

}  // namespace coldbase::cells
