// Adding and dropping a hot table's partitions, each under one short lock.
#pragma once

#include <span>
#include <string>

#include "tiering/history/partitioning.h"

namespace coldbase::tiering {

// The periods must all lie in one partition, or in none. Splitting copies that partition's rows,
// and fails with kInterrupted if that takes longer than the cap.
Status AddPartitions(Site& site, const sql::TableName& table, const Partitions& partitions,
                     std::span<const Period> periods);

// False if the partition has rows.
Result<bool> DropEmptyPartition(History& history, const std::string& partition);

// Gives the partition's rows to the empty staging table, and drops it. False if the server cannot
// exchange the two; then nothing has changed.
Result<bool> FreezePartition(History& history, const std::string& partition);

// For a staged partition of a table with triggers, whose FreezePartition may have been cut short.
Status RepeatPin(History& history);

// A hot server that has gone back in time would hand out the ids of later rows again. This raises
// its AUTO_INCREMENT above the ids in `table`, which is on the cold server.
Status RaiseAutoIncrementAbove(History& history, const sql::Table& table);

}  // namespace coldbase::tiering
