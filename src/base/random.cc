#include "base/random.h"

#include <random>

namespace coldbase {

std::uint64_t RandomId() {
  // Straight from the system: a seeded generator would repeat itself in a cloned machine.
  thread_local std::random_device device;
  return std::uniform_int_distribution<std::uint64_t>(1)(device);
}

}  // namespace coldbase
