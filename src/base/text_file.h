#pragma once

#include <string>

#include "base/result.h"

namespace coldbase {

// Reads a configuration file, and returns it as UTF-8 without a byte order mark. UTF-16 with a byte
// order mark is converted. In a file that has no LF, each CR becomes an LF. Refuses a file that is
// larger than 1 MiB.
Result<std::string> ReadTextFile(const std::string& path);

}  // namespace coldbase
