// The staging table, which holds a partition's rows from when they leave the hot table until their
// cold copy is visible. None of these functions needs the cold server.
#pragma once

#include "tiering/archived_table/archived_table.h"

namespace coldbase::tiering {

// Creates the empty staging table, and has the views show its rows until the watermark reaches the
// entry's batch.
Status MakeStage(ArchivedTable& archived, const LedgerEntry& entry);

// Returns false if there is no staging table.
Result<bool> StageHasRows(ArchivedTable& archived);
// Whether the unfinished entry's rows are in the staging table.
Result<bool> IsStaged(ArchivedTable& archived, const LedgerEntry& entry);
// Whether the ledger says that the entry's rows were staged and are not published yet. If the
// staging table is then empty, rows have been lost, and StageLost is the error to return.
bool ExpectsStagedRows(const LedgerEntry& entry);
Failure StageLost(const ArchivedTable& archived, const LedgerEntry& entry);

// Takes the staging table out of the views and drops it. It must be empty, or its rows must be
// visible in the cold table.
Status DropStage(ArchivedTable& archived);

}  // namespace coldbase::tiering
