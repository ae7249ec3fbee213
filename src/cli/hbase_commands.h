#pragma once

#include "base/result.h"
#include "cli/flags.h"

namespace coldbase::cli {

// Runs one of the commands that talk to HBase itself, and prints the result.
Status RunOnHBase(const Flags& flags);

}  // namespace coldbase::cli
