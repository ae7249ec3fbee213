// A job that deletes the first rows of an index again and again would step over all its earlier
// tombstones in each statement, until a compaction drops them. So cursors remember the long ranges
// in which they found only tombstones, and later cursors jump over those ranges.
//
// A range is remembered with the layers that it was found in, and no write ever updates it. If a
// key of the range is live in a later version of the index, its newest entry was written since, so
// that entry lies in a layer or a part of a memtable that the range's finder did not have. A cursor
// therefore searches only those, and jumps to the first live key among them. Flushes and
// compactions need no care either: their runs count as new layers, and are searched once.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "db/index/index_cursor.h"

namespace coldbase::db {

// Neither count ever falls, so they tell whether one view of an index has all writes of another.
struct IndexVersion {
  std::uint64_t written_at = 0;   // The journal entry of the table's last commit.
  std::uint64_t own_changes = 0;  // Zero for a view without a transaction's own changes.

  bool Includes(const IndexVersion& other) const {
    return written_at >= other.written_at && own_changes >= other.own_changes;
  }
};

// No key from `low` to `high`, both included, is live in this version.
struct DeadRange {
  // Identifies a layer without keeping it in memory.
  struct KnownLayer {
    RunId run = 0;
    std::weak_ptr<const MemTable> memtable;
    std::uint64_t entries = 0;
    std::string last_key;  // Of a run.
  };

  std::string low;
  std::string high;
  IndexVersion version;
  std::vector<KnownLayer> layers;
  std::uint64_t tombstones = 0;  // About how many a jump saves.
};

// A bounded cache of dead ranges. Thread-safe.
class DeadRanges {
 public:
  using IndexId = std::pair<std::uint64_t, std::uint32_t>;  // The ids of a table and its index.

  // Returns the last added range that contains the key and that `version` includes, or null.
  std::shared_ptr<const DeadRange> Find(const IndexId& index, std::string_view key,
                                        const IndexVersion& version) const;
  void Add(const IndexId& index, DeadRange range);

  // How many tombstones were stepped over in spite of the cache, leaving out short stretches.
  std::atomic<std::uint64_t>& tombstones_read() { return tombstones_read_; }

 private:
  struct OfIndex {
    std::vector<std::shared_ptr<const DeadRange>> ranges;  // The last added first.
    std::uint64_t added_at = 0;
  };

  mutable std::mutex mutex_;
  std::map<IndexId, OfIndex> indexes_;
  std::size_t ranges_ = 0;
  std::uint64_t clock_ = 0;
  std::atomic<std::uint64_t> tombstones_read_ = 0;
};

// What a cursor shows, and where its dead ranges are kept.
struct IndexView {
  DeadRanges::IndexId index;
  IndexVersion version;
  std::shared_ptr<const format::Schema> schema;
  Layers layers;
  std::size_t committed_layers = 0;  // The layers above these are the transaction's own.
  DeadRanges* shared_ranges = nullptr;
  // For ranges that rest on the transaction's own changes. Needed only if there are such layers.
  std::shared_ptr<DeadRanges> own_ranges;
};

// Returns the function for IndexCursor::SkipTombstones, for a cursor on this view.
IndexCursor::TombstoneSkipper NewTombstoneSkipper(BlockReader& reader, IndexView view);

}  // namespace coldbase::db
