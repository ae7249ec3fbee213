#pragma once

#include <chrono>
#include <cstdint>

namespace coldbase {

// Milliseconds since 1970. Machines disagree about it, so it may decide when, never whether.
inline std::uint64_t WallClockMs() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::milliseconds>(now).count();
}

}  // namespace coldbase
