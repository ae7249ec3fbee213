#pragma once

#include "base/result.h"
#include "cli/flags.h"

namespace coldbase::cli {

// Runs one of the commands that talk to HBase itself. False if it has told of a failure itself.
Result<bool> RunOnHBase(const Flags& flags);

}  // namespace coldbase::cli
