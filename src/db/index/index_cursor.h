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

// Walks a stack of layers as one index: each key once, from the newest layer that has it. It keeps
// its layers alive. The contract is otherwise that of Cursor.
class IndexCursor {
 public:
  IndexCursor(BlockReader& reader, std::shared_ptr<const format::Schema> schema,
              std::span<const Layer> layers, Tombstones tombstones = Tombstones::kSkip,
              Caching caching = Caching::kUse);

  // Puts an HBase table under the layers.
  void SetBase(std::unique_ptr<BaseCursor> base) {
    base_ = base.get();
    layers_.push_back(std::move(base));
  }
  // Null if there is none.
  BaseCursor* base() const { return base_; }
  // As BaseCursor's. Outside the bounds, any entry may be left out from now on.
  void SetColumns(std::span<const std::uint32_t> columns) {
    if (base_ != nullptr) base_->SetColumns(columns);
  }
  void SetBounds(std::string_view low, std::string_view high) {
    low_ = low;
    high_ = high;
  }
  // Zero for an entry that is still in a layer.
  std::int64_t written_at() const {
    return base_ != nullptr && current_ == base_ ? base_->written_at() : 0;
  }

  // Passes over those entries of the oldest `layers` layers for which `hidden`, if set, says so.
  // Find does not.
  using Filter = std::function<Result<bool>(Cursor&)>;
  void Hide(std::size_t layers, Filter hidden) {
    filtered_layers_ = layers;
    hidden_ = std::move(hidden);
  }

  // As RunCursor's, but only where that uncovers no older version of an entry.
  void SkipBlocks(const SkipPredicate& unwanted, std::atomic<std::uint64_t>* count);
  struct Batch {
    RunCursor* run = nullptr;
    std::size_t rows = 0;
  };
  // Going forward: the entries from the current one on that lie in one block, before `end` and
  // before any other layer's next key. The caller may move the run's cursor among them.
  Batch BatchAhead(std::string_view end, std::size_t most);

  // Visits up to `count` entries that may be next: those of the current block, within the prefix.
  Status PeekAhead(std::size_t count, std::span<const std::uint32_t> columns,
                   const std::function<void(format::Row)>& visit);
  // Whether Find would not use the network, and a way to make it so with few requests.
  bool HasCached(const std::string& key) const { return PrefetchRequestsFor({&key, 1}).empty(); }
  Status Prefetch(std::span<const std::string> keys);

  Status Seek(std::string_view key);
  Status SeekBefore(std::string_view key);
  // As Seek and SeekBefore, but within the keys that begin with `prefix`: the cursor turns invalid
  // where they end, and layers that cannot hold one are not read.
  Status SeekWithin(std::string_view prefix, std::string_view key);
  Status SeekLastWithin(std::string_view prefix);
  // To the entry with exactly this whole key, reading no layer below the one that has it.
  Status Find(std::string_view key);

  // These go on across the whole index, unless the cursor was positioned within a prefix.
  Status Next();
  Status Prev();

  bool bound() const { return !prefix_.empty(); }
  // Lets the next move leave the prefix.
  void Unbind() {
    if (!prefix_.empty()) heading_ = Heading::kNone;
    prefix_.clear();
  }

  bool Valid() const { return current_ != nullptr; }
  std::string_view key() { return current_->key(); }
  bool deleted() const { return current_->deleted(); }
  Status Read(std::span<const std::uint32_t> columns, std::span<format::Value> row) {
    return current_->Read(columns, row);
  }
  // Reads every column into `row`, which it sizes.
  Status ReadAll(std::vector<format::Value>& row);
  // Whether an older layer has the current key too. Not after Find.
  bool Shadows() const;

 private:
  enum class Heading : std::uint8_t { kForward, kBackward, kNone };

  Status Position(std::string_view key, Heading heading);
  std::vector<BlockReader::PrefetchRequest> PrefetchRequestsFor(
      std::span<const std::string> keys) const;
  Status Advance();
  Status Step();
  Status FindNextVisible();
  Result<bool> Hidden(Cursor& layer);

  BlockReader& reader_;
  std::shared_ptr<const format::Schema> schema_;
  std::vector<std::unique_ptr<Cursor>> layers_;  // The newest first.
  std::vector<Cursor*> active_;                  // Those with entries still ahead, in that order.
  Cursor* current_ = nullptr;
  BaseCursor* base_ = nullptr;
  std::string low_;
  std::string high_;
  Heading heading_ = Heading::kNone;
  Tombstones tombstones_;
  Filter hidden_;
  std::size_t filtered_layers_ = 0;
  std::string prefix_;
  std::vector<std::uint32_t> all_columns_;
};

}  // namespace coldbase::db
