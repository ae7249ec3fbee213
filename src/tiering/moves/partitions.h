// Adding and dropping a hot table's partitions, each under one short lock.
#pragma once

#include <span>
#include <string>

#include "tiering/archived_table/partitioning.h"

namespace coldbase::tiering {

// Writes the table's next AUTO_INCREMENT value to every partition. Each partition keeps its own
// counter, so dropping or splitting the one with the highest could make the table reuse ids. The
// rows do not show which partition that is, because a row that an UPDATE moves between partitions
// raises no counter.
Status PinAutoIncrement(sql::Connection& session, const sql::TableName& table);

// Adds a partition for each period. The periods must either all lie within one existing partition,
// which is then split, or lie in none. A split copies that partition's rows, and fails with
// kInterrupted if it would block the table for longer than --lock-wait.
Status AddPartitions(Servers& servers, const sql::TableName& table, const Partitions& partitions,
                     std::span<const Period> periods);

// Drops the partition and returns true, or returns false if it has rows.
Result<bool> DropEmptyPartition(ArchivedTable& archived, const std::string& partition);

// Exchanges the partition with the empty staging table, and then drops the partition unless a new
// row has arrived in it. Returns false, having moved nothing, if the server refuses to exchange the
// two.
Result<bool> DetachPartition(ArchivedTable& archived, const std::string& partition);

// On a table with triggers, DetachPartition raises AUTO_INCREMENT above the staged ids in a second
// lock, after the exchange. This repeats that step, for when a kill may have come between the two.
Status RepinAutoIncrement(ArchivedTable& archived);

// A hot server that was restored from a backup would hand out ids that later cold rows already
// have. This raises its AUTO_INCREMENT above the ids in `table`, which is on the cold server.
Status RaiseAutoIncrementAbove(ArchivedTable& archived, const sql::Table& table);

}  // namespace coldbase::tiering
