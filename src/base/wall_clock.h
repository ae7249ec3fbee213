#pragma once

#include <chrono>
#include <cstdint>

namespace coldbase {

// Milliseconds since 1970. The clocks of machines disagree, so use this only to schedule work.
// Correctness must never depend on it.
inline std::uint64_t WallClockMs() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::milliseconds>(now).count();
}

}  // namespace coldbase
