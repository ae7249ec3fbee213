// Working through many rows of a tiered table in batches: the one mover, and logged deletion.
//
// A batch is a range of the primary key, so each pass reads the table once, however many rows it
// leaves behind. Between batches the work pauses while the server is busy, reports its progress,
// and stops at Ctrl-C. A batch that meets a lock, DDL or another move is tried again.
#pragma once

#include <cstdint>
#include <functional>

#include "tiering/tiered/tiered_table.h"

namespace coldbase::tiering {

// Moves the rows that are in the other tier to `target`, and returns how many moved. Rows that the
// application keeps locking or changing stay where they are, with a note. Before rows become hot,
// it checks the disk's free space.
Result<std::uint64_t> MoveRows(TieredTable& table, const RowSet& rows, Tier target);

// Calls `remove` for each batch of the rows of both tiers, and pauses while replicas lag. `remove`
// returns how many rows it has deleted, and this returns the sum.
Result<std::uint64_t> DeleteInBatches(
    TieredTable& table, const RowSet& rows,
    const std::function<Result<std::uint64_t>(const RowSet&)>& remove);

}  // namespace coldbase::tiering
