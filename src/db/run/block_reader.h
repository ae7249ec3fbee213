#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "base/result.h"
#include "base/thread_pool.h"
#include "db/run/block_cache.h"
#include "db/run/run.h"
#include "db/settings.h"
#include "store/store.h"

namespace coldbase::db {

struct BlockRequest {
  RunId run = 0;
  format::BlockHandle place;
  bool directory = false;
  // The remaining members are for a data block.
  std::vector<std::uint32_t> columns;
  // If set, only the columns that this copy of the block lacks are fetched, and are attached to it.
  std::shared_ptr<const format::DataBlock> partial;

  BlockAddress address() const { return {run, BlockSpace::kRun, place.ordinal}; }
  // If the root is a data block, this asks for its first `columns` columns.
  static BlockRequest RootOf(const Run& run, std::size_t columns);
};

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
  // intact. The others are read-ahead, and one that is bad gives an empty node.
  Result<std::vector<Node>> Fetch(std::span<const BlockRequest> requests) {
    return FetchRequiring(1, requests);
  }
  // As Fetch, but every block must be present and intact.
  Result<std::vector<Node>> FetchAll(std::span<const BlockRequest> requests) {
    return FetchRequiring(requests.size(), requests);
  }

  // How many bytes can be prefetched without evicting blocks that are about to be used.
  std::uint64_t PrefetchLimit() const;
  // Brings blocks into the cache in one request. A missing or damaged block is skipped, and the
  // cursor that needs it reports the error.
  Status Prefetch(std::span<const BlockRequest> requests);
  // Prefetches those of the blocks that are not cached, up to PrefetchLimit().
  Status PrefetchUncached(std::vector<BlockRequest> requests);

  // Returns kSnapshotTooOld if garbage collection deleted the block, and otherwise kMissing.
  Failure ExplainAbsence(const BlockAddress& address);

 private:
  using Chunk = std::optional<std::string>;

  Result<std::vector<Node>> FetchRequiring(std::size_t required,
                                           std::span<const BlockRequest> requests);
  // The outer error is the store's. An inner kMissing stands for any absent part of that block.
  Result<std::vector<Result<Node>>> FetchEach(std::span<const BlockRequest> requests);
  Result<Node> Assemble(const BlockRequest& request, std::span<const BlockExtent> extents,
                        std::span<Chunk> first_chunks);
  Result<format::SharedPayload> Open(format::Kind kind, const BlockExtent& extent,
                                     Chunk first_chunk);

  store::Store& store_;
  const Settings& settings_;
  WasReclaimed was_reclaimed_;
  BlockCache cache_;
};

}  // namespace coldbase::db
