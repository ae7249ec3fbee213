// Creating and recognising the embedded store's file.
#pragma once

#include <filesystem>
#include <memory>

#include "base/deadline.h"
#include "base/result.h"
#include "store/sqlite_connection.h"

namespace coldbase::store {

// A connection whose commits are synced. Creates the file and its directory if they are absent, and
// leaves alone a file that is not a whole Coldbase store.
Result<std::unique_ptr<SqliteConnection>> OpenStoreFile(const std::filesystem::path& file,
                                                        Deadline deadline);
// Makes and changes nothing: a store that is not there is kMissing.
Result<std::unique_ptr<SqliteConnection>> FindStoreFile(const std::filesystem::path& file,
                                                        Deadline deadline);

}  // namespace coldbase::store
