#pragma once

#include <span>

namespace coldbase::cli {

// Whether the arguments, without the program's name, are Sqoop's.
bool IsImport(std::span<char*> arguments);
// Runs `coldbase import`, and returns the exit status.
int RunImport(std::span<char*> arguments);

}  // namespace coldbase::cli
