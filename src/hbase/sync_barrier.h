// Sync barriers, which make HBase fsync a large write.
//
// A RegionServer appends a write to its write-ahead log, and then asks the log for an fsync. The
// default log, AsyncFSWAL, does not wait for that request once 64 KiB are buffered. It sends them
// to the DataNodes with no fsync, and then treats the request as fulfilled. So a large write is
// acknowledged while it is only in memory, even with FSYNC_WAL.
//
// An fsync covers the whole file, however. So each large write is followed by a barrier: a small
// write to the same region, and therefore to the same log. The barrier is a separate entry of the
// same Multi call. The server works through those in order, so it costs no round trip.
//
// A client cannot handle two cases, so store/cluster_safety.h checks the settings that cover them:
// - The log rolls, or the region moves, between the write and its barrier. The write is then in a
//   closed file, which HDFS syncs only with dfs.datanode.synconclose.
// - Other writes fill the buffer just as a small write is appended. The log then syncs only with
//   hbase.wal.hsync.
#pragma once

#include <cstddef>

#include "hbase/data.h"

namespace coldbase::hbase {

// Estimates the bytes that the mutation adds to the write-ahead log. Returns 0 if it need not be
// synced.
std::size_t BytesToSync(const Mutation& mutation, Durability durability);

// Whether a write of that many bytes to one region needs a barrier.
bool NeedsSyncBarrier(std::size_t log_bytes);

// Returns a barrier for a mutation that is large enough to need one by itself. The barrier is a
// delete marker for a nonexistent cell of the same row. Only a raw scan can see it, and the next
// major compaction removes it.
Mutation SyncMarker(const Mutation& large);

}  // namespace coldbase::hbase
