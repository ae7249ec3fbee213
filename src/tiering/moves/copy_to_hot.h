// The step of a restore that writes rows into the hot table.
#pragma once

#include <cstdint>
#include <string>

#include "tiering/archived_table/archived_table.h"

namespace coldbase::tiering {

// Returns the columns to insert, as the hot table defines them, because the hot table's types
// decide how each literal must be written. Refuses if `source` stores a column that the hot table
// no longer has.
Result<sql::Columns> ColumnsToRestore(const sql::Table& hot, const sql::Table& source);

// Inserts the rows of `source` that meet `condition` into the hot table, reads them back, and
// compares checksums. `source` is read through `server`, which must not be the hot session. The hot
// session must be in a REPEATABLE READ transaction, which the caller commits. Returns the number of
// rows.
Result<std::int64_t> CopyToHotTable(ArchivedTable& archived, sql::Connection& server,
                                    const sql::Table& source, const std::string& condition);

}  // namespace coldbase::tiering
