// Upgrades a server's local files from format 1 to format 2.
#pragma once

#include <filesystem>

#include "base/result.h"

namespace coldbase::upgrade {

// Format 1 followed each rename and drop of a DDL statement by name, and this release has no such
// steps. So only the older release can finish what it began. This fails, and changes nothing, if
// `state_file` is in format 1 and either has queued steps for its store, or the SQL server is about
// to recover a statement.
Status CheckDdlIsFinished(const std::filesystem::path& state_file, bool server_recovers_ddl);

// Rewrites whichever of `state_file` and the files beside it are in format 1. It comes before
// db::Database::Open, and does not touch the store. Each file is replaced atomically, so after a
// crash the next call does the rest. A damaged file is left for its reader to report.
Status UpgradeLocalFiles(const std::filesystem::path& state_file);

}  // namespace coldbase::upgrade
