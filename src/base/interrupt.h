// Ctrl-C for a command that must stop between steps.
#pragma once

#include <chrono>

#include "base/result.h"

namespace coldbase {

// From now on the first SIGINT, SIGTERM or SIGHUP only makes CheckInterrupt fail. The same signal
// again ends the process.
void CatchInterrupts();

Status CheckInterrupt();

// Ends early, with CheckInterrupt's error.
Status Sleep(std::chrono::milliseconds time);

}  // namespace coldbase
