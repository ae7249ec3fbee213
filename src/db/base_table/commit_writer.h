#pragma once

#include <functional>

#include "base/result.h"
#include "db/base_table/base_tables.h"
#include "db/catalog/catalog.h"
#include "db/journal/run_store.h"

namespace coldbase::db {

// Writes a built CELLS table's unapplied commits to HBase, oldest first, and then counts them as
// applied. If the table is dropped or emptied meanwhile, it may stop early, which is no failure.
// `interrupted` may be null. One call at a time for each HBase table.
Status WriteCommits(Journal& journal, RunStore& runs, BaseTables& base_tables, const Table& table,
                    const std::function<bool()>& interrupted);

}  // namespace coldbase::db
