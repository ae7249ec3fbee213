// Checks of cold storage that are cheap enough for monitoring. None of them scans the cold rows.
#pragma once

#include <cstdint>
#include <string>

#include "tiering/archived_table/archived_table.h"
#include "tiering/tiered/tiered_table.h"

namespace coldbase::tiering {

// Fails if the engine reports a reason why it may not write to its store.
Status CheckNoStoreProblem(sql::Connection& server);

// Fails unless the store takes a row as it would in a move. The row goes into a temporary table, in
// `database` if the cold server has that, and otherwise in another.
Status CheckStoreWritable(Servers& servers, const std::string& database);

// Fails if the table has fewer rows than were moved there. A CELLS table passes, because only a
// scan can count its rows.
Status CheckNoRowsMissing(const sql::TableName& hot, sql::Connection& server,
                          const sql::TableName& table, std::int64_t moved_rows);

// Fails if the cold table and the ledger disagree in their counts, or if one of a few evenly spaced
// batches has no readable row. The cold table must exist.
Status CheckColdRows(ArchivedTable& archived);

// Fails if the views cannot be queried. The cold table must exist.
Status CheckViews(ArchivedTable& archived);

// Fails if the table has cold rows, and the first of them cannot be read.
Status CheckColdRowsReadable(TieredTable& table);

// Fails if the table has kept the views of a cold table, and they cannot be queried.
Status CheckViewsOfTieredTable(Servers& servers, const sql::TableName& table);

}  // namespace coldbase::tiering
