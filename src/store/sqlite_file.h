// Creating and recognising the embedded store's file.
#pragma once

#include <filesystem>
#include <memory>

#include "base/deadline.h"
#include "base/result.h"
#include "store/sqlite_connection.h"

namespace coldbase::store {

// Opens a connection whose commits are synced. If the file or its directory is absent, this creates
// it; only the file's owner can read the file. An existing file that is not a complete Coldbase
// store is an error, and is left unchanged.
Result<std::unique_ptr<SqliteConnection>> OpenStoreFile(const std::filesystem::path& file,
                                                        Deadline deadline);
// Like OpenStoreFile, but creates and changes nothing. Returns kMissing if the store does not
// exist.
Result<std::unique_ptr<SqliteConnection>> FindStoreFile(const std::filesystem::path& file,
                                                        Deadline deadline);

// Lets the file be copied while the store is in use. While the returned connection is open,
// SQLite's write-ahead log only grows, and holds every page that changes in the file. Copy the file
// first and the log second. Together they are the store as of the second copy.
Result<std::unique_ptr<SqliteConnection>> PinStoreFile(const std::filesystem::path& file,
                                                       Deadline deadline);

}  // namespace coldbase::store
