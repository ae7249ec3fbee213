#pragma once

#include <string_view>

namespace coldbase {

// Kills the process, as kill -9 does, if the environment variable COLDBASE_CRASH_AT is `name`, or
// is `name:N` and this is the Nth call with that name. Tests use this to crash a packaged,
// non-debug server between two durable steps.
void CrashPoint(std::string_view name);

}  // namespace coldbase
