#pragma once

#include <CLI/CLI.hpp>

#include "cli/flags.h"

namespace coldbase::cli {

// Adds the commands that work on a hot server and its history.
void AddTieringCommands(CLI::App& app, Flags& flags);

}  // namespace coldbase::cli
