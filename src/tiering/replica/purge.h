// Purging: removing rows from a primary once its history replica is known to have them.
//
// Nothing is copied, because replication has done that, and there is no watermark or ledger entry.
// The purge's statements are logged with skip_replication, which tells the history replica to keep
// the rows. Ordinary replicas apply them.
//
// A partition is purged in three steps:
//
// 1. Verify its rows against the replica, while they are still in the hot table.
// 2. Exchange it with an empty staging table, where the rows can no longer change.
// 3. Checksum the staged rows. If they are not exactly the rows of step 1, verify them again. Then
//    drop the staging table. After a crash, the next run finds the staging table and repeats this
//    step.
//
// Single rows are verified a chunk at a time without locks, and then locked and deleted if they are
// unchanged. A crash rolls the chunk's transaction back.
#pragma once

#include <cstdint>
#include <string>

#include "tiering/moves/archive.h"

namespace coldbase::tiering {

// Call this before any purge. It checks the replica, turns on skip_replication for the hot session,
// and finishes a partition that an earlier run left in the staging table.
Status PrepareToPurge(ArchivedTable& archived);

// Returns the number of rows.
Result<std::int64_t> PurgePartition(ArchivedTable& archived, const std::string& partition);
Result<ArchiveResult> PurgeRows(ArchivedTable& archived, const RowChoice& choice);

}  // namespace coldbase::tiering
