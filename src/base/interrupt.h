// Ctrl-C for a command that must stop between steps.
#pragma once

#include <chrono>

#include "base/result.h"

namespace coldbase {

// After this call, the first SIGINT, SIGTERM or SIGHUP only makes CheckInterrupt fail. A second
// signal of the same kind ends the process.
void CatchInterrupts();

Status CheckInterrupt();

// Sleeps for `time`. An interrupt ends the sleep early, with CheckInterrupt's error.
Status Sleep(std::chrono::milliseconds time);

}  // namespace coldbase
