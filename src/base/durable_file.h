// Small local files that survive a crash whole.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace coldbase {

// Reads a plain file, or the contents that ReplaceFile last stored. Nullopt if there is no such
// file.
Result<std::optional<std::string>> ReadWholeFile(const std::filesystem::path& path);

// Synced when it returns. A crash leaves the old contents or the new. Only ReadWholeFile can read
// the result. Callers must not replace one file from two threads at once.
//
// The file is overwritten in place, in disk space that was allocated beforehand. So once it has
// been written, a full disk does not stop contents of up to 60 KiB, or of twice the largest size so
// far.
Status ReplaceFile(const std::filesystem::path& path, std::string_view contents);

// Allocates the space that ReplaceFile needs to store `more_bytes` beyond the present contents of
// an existing file. It may run beside ReplaceFile.
Status ReserveFileSpace(const std::filesystem::path& path, std::size_t more_bytes);

// As ReplaceFile, for a file that other programs read. It needs free disk space each time.
Status ReplacePlainFile(const std::filesystem::path& path, std::string_view contents);

}  // namespace coldbase
