#pragma once

#include <functional>

#include "base/result.h"
#include "db/base_table/base_tables.h"
#include "db/catalog/catalog.h"
#include "db/journal/run_store.h"

namespace coldbase::db {

// Writes the unapplied commits of a built table to its base table, oldest first, and then notes
// them in AppliedTimestamps. If the table is dropped or emptied meanwhile, it may stop early
// without an error. `interrupted` may be null. Only one call at a time may write to a base table.
Status WriteCommits(Journal& journal, RunStore& runs, BaseTables& base_tables, const Table& table,
                    const std::function<bool()>& interrupted);

}  // namespace coldbase::db
