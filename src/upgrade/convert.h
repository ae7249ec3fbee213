// Turns what format 1 stored into today's structures. No other file in this folder depends on the
// contents of today's catalog or of today's state file.
#pragma once

#include <string>

#include "base/result.h"
#include "db/catalog/catalog.h"
#include "upgrade/format1/local_records.h"
#include "upgrade/format1/state.h"

namespace coldbase::upgrade {

// The result depends only on `state`, so a reader of a format-1 store sees the same catalog that an
// upgrade would write.
Result<db::Catalog> ConvertCatalog(format1::State state);

// Returns the sealed contents of coldbase.state. The store may be upgraded earlier or later than
// this file, and may be unreachable now. Queued renames and drops are left out: see
// CheckDdlIsFinished in local_files.h.
std::string ConvertStateFile(const format1::StateFile& file);

}  // namespace coldbase::upgrade
