#pragma once

#include "base/result.h"
#include "cli/console.h"
#include "cli/flags.h"

namespace coldbase::cli {

// Runs one of the commands that work on a hot server and its history, and prints the result. It
// adds the policy's servers to `flags`. False if it has told of a failure itself.
Result<bool> RunTiering(Flags& flags, Console& console);

}  // namespace coldbase::cli
