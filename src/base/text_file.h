#pragma once

#include <string>

#include "base/result.h"

namespace coldbase {

// A file of settings as UTF-8, without a byte order mark. UTF-16 with a mark is converted, and so
// are lines that end in CR alone. Refuses more than 1 MiB.
Result<std::string> ReadTextFile(const std::string& path);

}  // namespace coldbase
