#pragma once

#include "base/result.h"
#include "cli/console.h"
#include "cli/flags.h"

namespace coldbase::cli {

// Runs one of the commands that work on hot and cold tables, and prints the result. It adds the
// policy's server settings to `flags`. Returns false if the command failed and has already reported
// why.
Result<bool> RunTiering(Flags& flags, Console& console);

}  // namespace coldbase::cli
