#pragma once

#include <string_view>

namespace coldbase {

// Kills the process, as kill -9 does, if the environment's COLDBASE_CRASH_AT is `name`, or is
// `name:N` and this is the Nth time here. Tests use it to stop a packaged server at a durable step.
void CrashPoint(std::string_view name);

}  // namespace coldbase
