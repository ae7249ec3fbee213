// Moving a partition to the cold table: steps P1 to P8 of protocol.h.
#pragma once

#include <cstdint>

#include "tiering/archived_table/archived_table.h"
#include "tiering/plan/scheme.h"

namespace coldbase::tiering {

// Moves the partition's rows to the cold table, drops the partition, and returns the number of
// rows. Call PrepareArchive first.
Result<std::int64_t> RetirePartition(ArchivedTable& archived, const Scheme& scheme,
                                     const Period& period);

// Runs the steps from P5 on, for an entry whose rows are in the staging table or whose state is
// "stored". Returns the number of rows.
Result<std::int64_t> FinishPartition(ArchivedTable& archived, LedgerEntry entry);

}  // namespace coldbase::tiering
