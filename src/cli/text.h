// What text output is made with.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace coldbase::cli {

// With control characters as escapes, so that no name or value can start a line or steer a
// terminal.
std::string Printable(std::string_view text);
std::string ShowDuration(std::int64_t seconds);
std::string ShowBytes(double bytes);

using Cells = std::vector<std::string>;
// As columns, each cell printable.
std::string Aligned(std::vector<Cells> rows, std::string_view indent = "");

}  // namespace coldbase::cli
