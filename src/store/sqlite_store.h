// The embedded store: one SQLite file, with SQLite's write-ahead log beside it while it is open.
#pragma once

#include <filesystem>
#include <memory>

#include "store/store.h"

namespace coldbase::store {

std::unique_ptr<Store> MakeSqliteStore(std::filesystem::path file, bool create = true);

}  // namespace coldbase::store
