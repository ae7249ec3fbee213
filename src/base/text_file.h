#pragma once

#include <string>

#include "base/result.h"

namespace coldbase {

// Reads a configuration file, and returns it as UTF-8 without a byte order mark. UTF-16 with a byte
// order mark is converted, and so are lines that end in CR alone. Refuses a file of more than 1
// MiB.
Result<std::string> ReadTextFile(const std::string& path);

}  // namespace coldbase
