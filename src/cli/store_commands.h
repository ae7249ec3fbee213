#pragma once

#include "base/result.h"
#include "cli/console.h"
#include "cli/flags.h"

namespace coldbase::cli {

bool IsStoreCommand(Command command);
// Runs `store` or `undrop`, and prints the result.
Status RunOnStore(const Flags& flags, Console& console);

}  // namespace coldbase::cli
