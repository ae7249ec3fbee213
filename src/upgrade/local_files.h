// Upgrades a server's local files from format 1 to format 2.
#pragma once

#include <filesystem>

#include "base/result.h"

namespace coldbase::upgrade {

// Rewrites whichever of `state_file` and the files beside it are in format 1. It comes before
// db::Database::Open, and does not touch the store. Each file is replaced atomically, so after a
// crash the next call does the rest. A damaged file is left for its reader to report.
Status UpgradeLocalFiles(const std::filesystem::path& state_file);

}  // namespace coldbase::upgrade
