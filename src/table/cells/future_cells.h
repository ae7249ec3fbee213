// HBase shows the cell with the highest timestamp, and a delete marker hides even cells that are
// written after it. So a client whose clock is ahead can hide a later commit.
#pragma once

#include <cstdint>

#include "db/journal/journal.h"
#include "db/run/block_reader.h"
#include "table/cells/cell_changes.h"

namespace coldbase::table {

// Makes later commits to the HBase table get timestamps above `timestamp`. Fails with kRefused if
// it is over five minutes ahead, since those commits would in turn hide other clients' writes for
// that long.
Status OvertakeTimestamp(db::Journal& journal, const hbase::TableName& table,
                         std::int64_t timestamp, Deadline deadline);

// Calls OvertakeTimestamp for the newest cell or delete marker that would hide `changes`. Call it
// just before the commit.
Status OvertakeFutureCells(const cells::Link& link, db::Journal& journal, db::BlockReader& reader,
                           const CellChanges& changes);

}  // namespace coldbase::table
