// Small local files that are replaced atomically and durably.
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

// Replaces the file's contents, and syncs them before returning. A crash leaves either the old
// contents or the new. The file has a format of its own, which only ReadWholeFile can read. Callers
// must not replace the same file from two threads at once.
//
// The file is overwritten in place, in preallocated disk space. So after the first write, a full
// disk does not prevent storing up to 60 KiB, or twice the largest size stored so far.
Status ReplaceFile(const std::filesystem::path& path, std::string_view contents);

// Allocates the space that ReplaceFile needs to store `more_bytes` beyond the present contents of
// an existing file. This may run concurrently with ReplaceFile.
Status ReserveFileSpace(const std::filesystem::path& path, std::size_t more_bytes);

// Like ReplaceFile, but writes a plain file that other programs can read. Every call needs free
// disk space.
Status ReplacePlainFile(const std::filesystem::path& path, std::string_view contents);

// Makes the creation, renaming and removal of the directory's files durable.
Status SyncDirectory(const std::filesystem::path& directory);

}  // namespace coldbase
