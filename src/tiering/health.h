// Checks of cold storage that are cheap enough for monitoring. None of them scans the cold rows.
#pragma once

#include <cstdint>
#include <string>

#include "tiering/history/history.h"

namespace coldbase::tiering {

// Fails with the reason for which the engine may not write to its store, if it has one.
Status CheckNoStoreProblem(sql::Connection& server);

// Fails unless the store takes a row as it would in a move. The row goes into a temporary table, in
// `database` if the cold server has that, and otherwise in another.
Status CheckStoreWritable(Site& site, const std::string& database);

// Fails if the table has fewer rows than were moved there. A CELLS table passes, because only a
// scan can count its rows.
Status CheckNoRowsMissing(const sql::TableName& hot, sql::Connection& server,
                          const sql::TableName& table, std::int64_t moved_rows);

// Fails if the cold table and the ledger disagree in their counts, or if a row cannot be read from
// some batches that are picked at even intervals. The history must have a cold table.
Status CheckColdRows(History& history);

// Fails if the views cannot be queried. The history must have a cold table.
Status CheckViews(History& history);

}  // namespace coldbase::tiering
