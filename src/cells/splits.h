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

// As HBase's RegionSplitter makes them, for keys of eight such letters.
std::vector<std::string> EvenSplits(Alphabet alphabet, std::uint32_t regions);

// Sorted, from a list in any order. An item with a \xNN escape is a row key, and `key_of` makes one
// of any other. Blank items and repeats do not count.
Result<std::vector<std::string>> ReadSplits(
    std::string_view list, char separator,
    const std::function<Result<std::string>(const std::string&)>& key_of);

}  // namespace coldbase::cells
