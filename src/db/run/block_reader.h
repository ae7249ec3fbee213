#pragma once

#include <functional>
#include <span>
#include <vector>

#include "base/result.h"
#include "base/thread_pool.h"
#include "db/run/block_cache.h"
#include "db/run/run.h"
#include "db/settings.h"
#include "store/store.h"

namespace coldbase::db {

// Fetches, checks and parses the blocks of runs. Thread-safe.
class BlockReader {
 public:
  // Returns whether garbage collection deleted the run, as opposed to the store losing it.
  using WasReclaimed = std::function<Result<bool>(RunId)>;

  BlockReader(store::Store& store, const Settings& settings, WasReclaimed was_reclaimed)
      : store_(store),
        settings_(settings),
        was_reclaimed_(std::move(was_reclaimed)),
        cache_(settings.cache_bytes) {}

  BlockCache& cache() { return cache_; }
  // For reading ahead. May be null.
  ThreadPool* pool() const { return settings_.pool; }

  // Reads blocks from the store, bypassing the cache. Only the first block must be present and
  // intact. The others are read-ahead, and the result ends before the first bad one.
  Result<std::vector<Node>> Fetch(RunId run, std::span<const format::BlockHandle> places,
                                  bool directories);

  struct PrefetchRequest {
    RunId run = 0;
    format::BlockHandle place;
    bool directory = false;

    static PrefetchRequest RootOf(const Run& run) {
      return {run.id, {run.root_ordinal, run.root_bytes}, run.height > 0};
    }
  };
  // Brings up to a few megabytes of blocks into the cache in one request. A missing or damaged
  // block is skipped, and the cursor that needs it reports the error.
  Status Prefetch(std::span<const PrefetchRequest> requests);

  // Returns kSnapshotTooOld if garbage collection deleted the block, and otherwise kMissing.
  Failure ExplainAbsence(const BlockAddress& address);

 private:
  store::Store& store_;
  const Settings& settings_;
  WasReclaimed was_reclaimed_;
  BlockCache cache_;
};

}  // namespace coldbase::db
