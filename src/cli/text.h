// Helpers for writing text output.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace coldbase::cli {

// Escapes control characters, so that no name or value can start a new line or control a terminal.
std::string Printable(std::string_view text);
std::string ShowDuration(std::int64_t seconds);
std::string FormatSize(double bytes);

using Cells = std::vector<std::string>;
// Lays the rows out in aligned columns, and makes each cell Printable.
std::string Aligned(std::vector<Cells> rows, std::string_view indent = "");

}  // namespace coldbase::cli
