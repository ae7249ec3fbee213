#pragma once

#include <CLI/CLI.hpp>

#include "cli/flags.h"

namespace coldbase::cli {

// Adds the commands that work on hot and cold tables.
void AddTieringCommands(CLI::App& app, Flags& flags);

}  // namespace coldbase::cli
