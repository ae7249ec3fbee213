// Getting a large write synced.
//
// A RegionServer appends a write to its write-ahead log, and then asks the log for an fsync. The
// default log, AsyncFSWAL, does not wait for that request once 64 KiB are buffered. It sends them
// to the DataNodes with no fsync, and then takes the request for fulfilled. So a large write is
// acknowledged while it is only in memory, even with FSYNC_WAL.
//
// An fsync covers the whole file, however. So each large write is followed by a barrier: a small
// write to the same region, and therefore to the same log. The barrier is a separate entry of the
// same Multi call. The server works through those in order, so it costs no round trip.
//
// Two cases are beyond a client, and store/cluster_safety.h checks the settings that cover them:
// - The log rolls, or the region moves, between the write and its barrier. The write is then in a
//   closed file, which HDFS syncs only with dfs.datanode.synconclose.
// - Other writes fill the buffer just as a small write is appended. The log then syncs only with
//   hbase.wal.hsync.
#pragma once

#include <cstddef>

#include "hbase/data.h"

namespace coldbase::hbase {

// About how many bytes the mutation adds to the log, or 0 if they need not be synced.
std::size_t BytesToSync(const Mutation& mutation, Durability durability);

// Whether a write of that many bytes to one region needs a barrier.
bool NeedsSyncBarrier(std::size_t log_bytes);

// A barrier for a mutation that needs one by itself. It deletes a cell that never existed from the
// same row, so only a raw scan can see it, until the next major compaction.
Mutation SyncMarker(const Mutation& large);

}  // namespace coldbase::hbase
