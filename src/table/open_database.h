#pragma once

#include <filesystem>
#include <memory>

#include "base/result.h"
#include "db/database.h"
#include "store/open.h"

namespace coldbase::table {

// Opens a store for tables of both layouts. Otherwise it is as db::Database::Open.
Result<std::unique_ptr<db::Database>> OpenDatabase(const store::Location& location,
                                                   const db::Settings& settings,
                                                   const std::filesystem::path& local_file);

}  // namespace coldbase::table
