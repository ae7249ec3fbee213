#pragma once

#include <CLI/CLI.hpp>

#include "cli/flags.h"

namespace coldbase::cli {

// Adds the commands that talk to HBase itself. Each of them sets `flags.hbase.uri`.
void AddHBaseCommands(CLI::App& app, Flags& flags);

}  // namespace coldbase::cli
