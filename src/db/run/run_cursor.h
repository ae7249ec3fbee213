#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "db/run/block_reader.h"
#include "db/run/cursor.h"
#include "db/run/read_ahead.h"
#include "db/run/run.h"

namespace coldbase::db {

// A compaction or a check reads each block once, so it should neither rely on the cache nor evict
// from it.
enum class Caching : std::uint8_t { kUse, kBypass };

// Returns true if no entry in the blocks that the zone map describes is wanted.
using SkipPredicate = std::function<bool(const format::ZoneMap&)>;

// A cursor on one run. It descends the run's tree of directory blocks to a data block, and reads
// ahead while it moves from one block to the next.
class RunCursor final : public Cursor {
 public:
  // The reader and the schema must outlive the cursor.
  RunCursor(BlockReader& reader, const format::Schema& schema, std::shared_ptr<const Run> run,
            Caching caching);

  Status Seek(std::string_view key) override;
  Status SeekBefore(std::string_view key) override;
  bool MayContain(std::string_view prefix) const override {
    return RangeMayContain(run_->first_key, run_->last_key, prefix);
  }
  bool Valid() const override { return valid_; }
  Status Next() override;
  Status Prev() override;
  std::string_view key() override;
  bool deleted() const override { return block_->deleted(row_); }
  Status Read(std::span<const std::uint32_t> columns, std::span<format::Value> row) override;

  // Returns how many entries sort before `key`. Moves the cursor.
  Result<std::uint64_t> Rank(std::string_view key);

  // Adds a request for the first uncached block on the path from the root to `key`, if there is
  // one.
  void AddPrefetchRequest(std::string_view key,
                          std::vector<BlockReader::PrefetchRequest>& requests) const;

  const Run& run() const { return *run_; }
  // Makes Seek and Next skip the unwanted blocks without reading them, and add them to `count`. A
  // null predicate turns skipping off.
  void SkipBlocks(SkipPredicate unwanted, std::atomic<std::uint64_t>* count) {
    unwanted_ = std::move(unwanted);
    skipped_count_ = count;
  }

  // The remaining methods concern the block of the current entry.
  const format::DataBlock& block() const { return *block_; }
  BlockAddress address() const { return {run_->id, BlockSpace::kRun, block_ordinal_}; }
  // Returns null in a run of one block, which has no directory.
  const format::ZoneMap* zone_map() const {
    return path_.empty() ? nullptr : &(*path_.back().directory)[path_.back().index].zone_map;
  }
  std::size_t row() const { return row_; }
  void MoveTo(std::size_t row) { row_ = row; }
  // Counts the entries whose keys are below `end`, starting with the current entry, and stops at
  // `max_rows`. An empty `end` is no bound.
  std::size_t CountBefore(std::string_view end, std::size_t max_rows);
  // Returns false if any of the first `count` columns was added after the block was written.
  bool HasColumns(std::size_t count) const { return count <= block_->columns(); }
  // Decodes the column if need be. The block must have that column.
  Result<const format::DecodedColumn*> Column(std::uint32_t column);

 private:
  struct PathStep {
    std::shared_ptr<const Directory> directory;
    std::size_t index = 0;
  };

  // Descends from the end of `path_` to a data block, letting `choose` pick an entry of each
  // directory. With `skip_unwanted`, it enters the first wanted block from there on, and returns
  // false if there is none. `direction` is 1 or -1 when stepping to a neighbour, and 0 for a seek.
  template <typename Choose>
  Result<bool> Descend(Choose choose, int direction, bool skip_unwanted);
  // Moves to the neighbouring directory entry, going up as many levels as needed. Returns false at
  // the end of the run.
  bool AdvancePath(int direction);
  Status EnterBlock(const format::BlockHandle& place, std::uint64_t entries, int direction);
  Status EnterNeighbour(int direction);
  Result<Node> LoadBlock(const format::BlockHandle& place, bool directory, int direction);
  Result<Node> LoadNeighbour(const format::BlockHandle& place, int direction);
  // Appends to `places` the blocks that follow the current block in its directory, leaving out
  // those that are unwanted, cached or already read ahead.
  void PlanReadAhead(ReadAhead::Places& places, int direction);
  Status DecodeColumn(std::uint32_t column);
  // Returns the first row in [low, high) whose key is not below `key`, or `high` if there is none.
  std::size_t LowerBound(std::string_view key, std::size_t low, std::size_t high);
  std::string_view KeyAt(std::size_t row);

  BlockReader& reader_;
  const format::Schema& schema_;
  const std::shared_ptr<const Run> run_;
  const Caching caching_;

  SkipPredicate unwanted_;
  std::atomic<std::uint64_t>* skipped_count_ = nullptr;

  Node root_;
  std::vector<PathStep> path_;
  std::shared_ptr<const format::DataBlock> block_;
  std::uint64_t block_ordinal_ = 0;
  std::size_t block_rows_ = 0;
  std::vector<const format::DecodedColumn*> columns_;  // Null until first needed.
  std::size_t row_ = 0;
  bool valid_ = false;

  std::string key_;
  std::size_t key_row_ = SIZE_MAX;  // The row whose key is cached in `key_`.

  ReadAhead read_ahead_;
  std::size_t read_ahead_blocks_ = 1;
  std::size_t neighbours_loaded_ = 0;
};

}  // namespace coldbase::db
