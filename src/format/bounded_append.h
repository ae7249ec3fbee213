#pragma once

#include <cstddef>
#include <string>

namespace coldbase::format {

// Appends what `write` puts at the pointer it is given, up to the pointer that it returns. It may
// touch `bound` bytes. On paths taken for every row this is far quicker than many small appends.
void AppendBounded(std::string& out, std::size_t bound, auto write) {
  const std::size_t start = out.size();
  out.resize(start + bound);
  out.resize(static_cast<std::size_t>(write(&out[start]) - out.data()));
}

}  // namespace coldbase::format
