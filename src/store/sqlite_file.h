// Creating and recognising the embedded store's file.
#pragma once

#include <filesystem>
#include <memory>

#include "base/deadline.h"
#include "base/result.h"
#include "store/sqlite_connection.h"

namespace coldbase::store {

// A connection whose commits are synced. Creates the file, which only its owner can read, and its
// directory if they are absent, and leaves alone a file that is not a whole Coldbase store.
Result<std::unique_ptr<SqliteConnection>> OpenStoreFile(const std::filesystem::path& file,
                                                        Deadline deadline);
// Makes and changes nothing: a store that is not there is kMissing.
Result<std::unique_ptr<SqliteConnection>> FindStoreFile(const std::filesystem::path& file,
                                                        Deadline deadline);

// While the connection that this returns is open, the store's log only grows, and holds every page
// that changes in the file. So the file can be copied while the store is in use: with a copy of the
// log that is made afterwards, it is the store as of that second copy.
Result<std::unique_ptr<SqliteConnection>> PinStoreFile(const std::filesystem::path& file,
                                                       Deadline deadline);

// Makes the creation, renaming and removal of its files durable.
Status SyncDirectory(const std::filesystem::path& directory);

}  // namespace coldbase::store
