#pragma once

#include <CLI/CLI.hpp>

#include "cli/flags.h"

namespace coldbase::cli {

// Adds `store` and `undrop`.
void AddStoreCommands(CLI::App& app, Flags& flags);

}  // namespace coldbase::cli
