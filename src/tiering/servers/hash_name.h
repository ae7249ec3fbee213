// A 64-bit hash of a name. Its values are stored in table names, ledgers and page cursors, so the
// function must never change.
#pragma once

#include <cstdint>
#include <string_view>

namespace coldbase::tiering {

std::uint64_t HashName(std::string_view name);

}  // namespace coldbase::tiering
