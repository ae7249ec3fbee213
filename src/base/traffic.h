#pragma once

#include <atomic>
#include <cstdint>

namespace coldbase {

// The whole process's traffic with its stores, since it started.
struct Traffic {
  std::atomic<std::uint64_t> requests = 0;  // Calls on a store, each one or more RPCs to HBase.
  std::atomic<std::uint64_t> rpcs = 0;
  std::atomic<std::uint64_t> retries = 0;
  std::atomic<std::uint64_t> bytes_read = 0;
  std::atomic<std::uint64_t> bytes_written = 0;
};

inline Traffic& TrafficCounters() {
  static Traffic traffic;
  return traffic;
}

}  // namespace coldbase
