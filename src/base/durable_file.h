// Small local files that survive a crash whole.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace coldbase {

// Nullopt if there is no such file.
Result<std::optional<std::string>> ReadWholeFile(const std::filesystem::path& path);

// Synced when it returns. A crash leaves the old contents or the new.
Status ReplaceFile(const std::filesystem::path& path, std::string_view contents);

}  // namespace coldbase
