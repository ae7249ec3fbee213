#pragma once

#include <cstdint>

namespace coldbase {

// Returns a random non-zero number that no other process or thread is likely ever to draw. Do not
// use it as a secret.
std::uint64_t RandomId();

}  // namespace coldbase
