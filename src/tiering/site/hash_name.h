#pragma once

#include <cstdint>
#include <string_view>

namespace coldbase::tiering {

// Its values are in stored names, ledgers and cursors, so they must never change.
std::uint64_t HashName(std::string_view name);

}  // namespace coldbase::tiering
