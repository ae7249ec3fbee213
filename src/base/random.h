#pragma once

#include <cstdint>

namespace coldbase {

// A non-zero number that no other process or thread is likely ever to draw. Not for secrets.
std::uint64_t RandomId();

}  // namespace coldbase
