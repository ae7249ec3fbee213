#pragma once

#include <cstddef>
#include <string>

namespace coldbase::format {

// Grows `out` by `bound` bytes, and calls `write` with a pointer to them. `write` may overwrite all
// of those bytes, and returns the end of the part to keep. On paths that run for every row, this is
// far quicker than many small appends.
void AppendBounded(std::string& out, std::size_t bound, auto write) {
  const std::size_t start = out.size();
  out.resize(start + bound);
  out.resize(static_cast<std::size_t>(write(&out[start]) - out.data()));
}

}  // namespace coldbase::format
