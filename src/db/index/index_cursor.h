#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "db/index/base_cursor.h"
#include "db/index/layer.h"
#include "db/run/run_cursor.h"

namespace coldbase::db {

enum class Tombstones : std::uint8_t { kSkip, kShow };

// A merging iterator over a stack of layers. It shows each key once, from the newest layer that has
// it, and keeps its layers alive. The contract is otherwise that of Cursor.
class IndexCursor {
 public:
  IndexCursor(BlockReader& reader, std::shared_ptr<const format::Schema> schema,
              std::span<const Layer> layers, Tombstones tombstones = Tombstones::kSkip,
              Caching caching = Caching::kUse);

  // Puts a base table below the layers.
  void SetBase(std::unique_ptr<BaseCursor> base) {
    base_ = base.get();
    layers_.push_back(std::move(base));
  }
  // Returns null if there is no base table.
  BaseCursor* base() const { return base_; }
  // SetColumns and SetBounds are hints that let the layers fetch less: see Cursor and BaseCursor.
  // After SetBounds, the cursor may leave out any entry that is outside the bounds.
  void SetColumns(std::span<const std::uint32_t> columns) {
    for (const auto& layer : layers_) layer->SetColumns(columns);
  }
  void SetBounds(std::string_view low, std::string_view high) {
    low_ = low;
    high_ = high;
  }
  // See BaseCursor::written_at. Returns zero for an entry that comes from a layer.
  std::int64_t written_at() const {
    return base_ != nullptr && current_ == base_ ? base_->written_at() : 0;
  }

  // Skips the entries of the oldest `layers` layers for which `hidden` returns true. The filter may
  // be null. Find ignores it.
  using Filter = std::function<Result<bool>(Cursor&)>;
  void Hide(std::size_t layers, Filter hidden) {
    filtered_layers_ = layers;
    hidden_ = std::move(hidden);
  }

  // Crosses long stretches of tombstones with the help of `skipper`. Given a tombstone's key, that
  // returns a key up to which, in the given direction and within the prefix, no entry is live.
  using TombstoneSkipper = std::function<Result<std::string>(
      std::string_view start, std::string_view prefix, bool forward)>;
  void SkipTombstones(TombstoneSkipper skipper) { skipper_ = std::move(skipper); }

  // A scan may read the oldest layers through cursors of its own, which leave out entries. That is
  // possible for as many layers as are runs with only runs below them. Layers are numbered from the
  // oldest.
  std::size_t CountReplaceableRuns() const;
  RunCursor& RunAt(std::size_t layer) const;
  // Opens a cursor on the keys, tombstones included, of the newer layers that may have a key of
  // that run. Returns null if there are none.
  std::unique_ptr<IndexCursor> OpenKeysAbove(std::size_t layer) const;
  // Reads the layer through `replacement` until RestoreLayers. The cursor must then be positioned.
  void ReplaceLayer(std::size_t layer, Cursor& replacement);
  // The cursor stays on its entry.
  void RestoreLayers();
  // The layer or replacement that has the current entry.
  const Cursor* current() const { return current_; }

  // Visits up to `count` entries that are likely to come next: those of the current block that are
  // within the prefix. The cursor does not move.
  Status PeekAhead(std::size_t count, std::span<const std::uint32_t> columns,
                   const std::function<void(format::Row)>& visit);
  // Whether Find would need no block from the store.
  bool HasCached(const std::string& key) const;
  // Fetches the blocks for as many of the first keys as the cache can take, with one request for
  // each level of the runs. Returns how many keys need no further call, which is at least one.
  Result<std::size_t> Prefetch(std::span<const std::string> keys);

  Status Seek(std::string_view key);
  Status SeekBefore(std::string_view key);
  // Like Seek and SeekBefore, but limited to the keys that begin with `prefix`. The cursor becomes
  // invalid where those keys end, and layers that cannot hold such a key are not read.
  Status SeekWithin(std::string_view prefix, std::string_view key);
  Status SeekLastWithin(std::string_view prefix);
  // Moves to the entry with exactly this key. Layers below the one that has it are not read.
  Status Find(std::string_view key);

  // These go on across the whole index, unless the cursor was positioned within a prefix.
  Status Next();
  Status Prev();

  // Whether the cursor is limited to a prefix.
  bool within_prefix() const { return !prefix_.empty(); }
  // Lets the next move leave the prefix.
  void ClearPrefix() {
    if (!prefix_.empty()) direction_ = Direction::kNone;
    prefix_.clear();
  }

  bool Valid() const { return current_ != nullptr; }
  std::string_view key() { return current_->key(); }
  bool deleted() const { return current_->deleted(); }
  Status Read(std::span<const std::uint32_t> columns, std::span<format::Value> row) {
    return current_->Read(columns, row);
  }
  // Reads every column into `row`, which it sizes. A dropped column is zero or empty.
  Status ReadAll(std::vector<format::Value>& row);
  // Whether an older layer also has the current key. Must not be called after Find.
  bool HasOlderVersion() const;

 private:
  enum class Direction : std::uint8_t { kForward, kBackward, kNone };

  Status SeekAllLayers(std::string_view key, Direction direction);
  Status PositionLayers(std::string_view key, Direction direction);
  // Returns about how many bytes the added requests will fetch.
  std::uint64_t AddPrefetchRequests(std::string_view key,
                                    std::vector<BlockRequest>& requests) const;
  Status Advance();
  Status StepPastCurrentKey();
  Status FindNextVisible(bool may_seek);
  Status SeekPastTombstones();
  Result<bool> IsHidden(Cursor& layer);

  BlockReader& reader_;
  std::shared_ptr<const format::Schema> schema_;
  Layers stack_;
  std::vector<std::unique_ptr<Cursor>> layers_;  // The newest first.
  std::vector<Cursor*> replacements_;            // Empty, or one for each of `layers_`, or null.
  std::vector<Cursor*> active_;  // The layers that are not exhausted, the newest first.
  Cursor* current_ = nullptr;
  BaseCursor* base_ = nullptr;
  std::string low_;
  std::string high_;
  Direction direction_ = Direction::kNone;
  Tombstones tombstones_;
  Filter hidden_;
  TombstoneSkipper skipper_;
  std::size_t filtered_layers_ = 0;
  std::string prefix_;
  std::vector<std::uint32_t> all_columns_;  // Without the dropped ones.
  std::vector<std::uint32_t> dropped_columns_;
};

}  // namespace coldbase::db
