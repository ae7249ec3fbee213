#include "base/random.h"

#include <random>

namespace coldbase {

std::uint64_t RandomId() {
  // Draw every id from the system. A seeded generator would produce the same ids in a cloned
  // virtual machine.
  thread_local std::random_device device;
  return std::uniform_int_distribution<std::uint64_t>(1)(device);
}

}  // namespace coldbase
