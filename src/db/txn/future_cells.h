// HBase shows the cell with the highest timestamp, and a delete marker hides even cells that are
// written after it. So a client whose clock is ahead can hide a later commit.
#pragma once

#include <cstdint>

#include "db/journal/storage.h"

namespace coldbase::db {

// Makes the HBase table's later commits newer than this timestamp. kRefused if it is over five
// minutes ahead, since those commits would in turn hide other clients' writes for that long.
Status OvertakeTimestamp(Storage& storage, const hbase::TableName& table, std::int64_t timestamp);

// The same for every cell and delete marker that would hide `changes`, which are a transaction's
// layers of the table's primary index. Call it just before the commit.
Status OvertakeFutureCells(Storage& storage, const Table& table, const Layers& changes);

}  // namespace coldbase::db
