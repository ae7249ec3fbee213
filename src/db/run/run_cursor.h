#pragma once

#include <atomic>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "base/guard.h"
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
  void SetColumns(std::span<const std::uint32_t> columns) override;
  bool Valid() const override { return valid_; }
  Status Next() override { return ++row_ < keyed_rows_.end ? Status() : LeaveKeyedRows(1); }
  Status Prev() override { return row_-- > keyed_rows_.first ? Status() : LeaveKeyedRows(-1); }
  std::string_view key() override { return KeyAt(row_); }
  bool deleted() const override { return block_->deleted(row_); }
  Status Read(std::span<const std::uint32_t> columns, std::span<format::Value> row) override;
  // Goes no further than the current block.
  Status VisitAhead(const Lookahead& ahead, const std::function<void(format::Row)>& visit) override;

  // Returns how many entries sort before `key`. Moves the cursor.
  Result<std::uint64_t> Rank(std::string_view key);

  // Adds a request for the first uncached block on the path from the root to `key`, if there is
  // one and it is not among the requests. Returns about how many bytes that request will fetch.
  std::uint64_t AddPrefetchRequest(std::string_view key, std::vector<BlockRequest>& requests) const;

  const Run& run() const { return *run_; }
  // Makes Seek and Next skip the unwanted blocks without reading them, and add them to `count`. A
  // null predicate turns skipping off.
  void SkipBlocks(SkipPredicate unwanted, std::atomic<std::uint64_t>* count) {
    unwanted_ = std::move(unwanted);
    skipped_count_ = count;
  }

  // The remaining methods concern the block of the current entry.
  const format::DataBlock& block() const { return *block_; }
  BlockAddress address() const { return {run_->id, BlockSpace::kRun, block_place_.ordinal}; }
  // Returns null in a run of one block, which has no directory.
  const format::ZoneMap* zone_map() const {
    return path_.empty() ? nullptr : &(*path_.back().directory)[path_.back().index].zone_map;
  }
  std::size_t row() const { return row_; }
  // Decodes the keys of these rows, which must include the current one. Until the cursor next
  // moves by itself, the following four methods may then be given any of them.
  Status DecodeKeys(format::DataBlock::RowRange rows);
  void MoveTo(std::size_t row) { row_ = row; }
  // The view lasts until the next call of any method.
  std::string_view KeyAt(std::size_t row);
  std::strong_ordering CompareKeyAt(std::size_t row, std::string_view key);
  // Returns the first row in [low, high) whose key is not below `key`, or `high` if there is none.
  std::size_t LowerBound(std::string_view key, std::size_t low, std::size_t high);
  // Visits the rows, which must have their keys decoded, until one lies outside the prefix.
  Status VisitRows(auto rows, const Lookahead& ahead,
                   const std::function<void(format::Row)>& visit) {
    std::vector<format::Value> entry(schema_.columns.size());
    const std::size_t start_row = row_;
    Status status = CatchExceptions([&]() -> Status {
      for (const std::size_t row : rows) {
        row_ = row;
        if (!key().starts_with(ahead.prefix)) break;
        if (deleted()) continue;
        CB_TRY(Read(ahead.columns, entry));
        visit(entry);
      }
      return {};
    });
    row_ = start_row;
    return status;
  }
  // Returns the column with at least these rows decoded. They must ascend, and there must be one.
  Result<const format::DecodedColumn*> Column(std::uint32_t column,
                                              std::span<const std::uint32_t> rows);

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
  // `row_` has just stepped out of `keyed_rows_`.
  Status LeaveKeyedRows(int direction);
  // Moves to the first entry of the current block that is not below `key`, which may be past its
  // end.
  Status FindInBlock(std::string_view key);
  Status LandOn(std::size_t row);

  Result<Node> LoadBlock(const format::BlockHandle& place, bool directory, int direction);
  Result<Node> LoadNeighbour(BlockRequest request, int direction);
  // Appends requests for the blocks that follow the current block in its directory, leaving out
  // those that are unwanted, cached or already read ahead.
  void PlanReadAhead(ReadAhead::Requests& requests, int direction);
  Node Peek(const format::BlockHandle& place) const;
  BlockRequest RequestFor(const format::BlockHandle& place, bool directory, Node cached) const;
  // Estimates from the current block how many bytes the wanted columns of another block take.
  std::uint64_t EstimateFetchedBytes(const format::BlockHandle& place) const;

  // Fetches the column if need be, calls `decode`, which returns it, and tells the cache what the
  // block has gained.
  template <typename Decode>
  Status LoadColumn(std::uint32_t column, Decode decode);
  Status ReadUndecoded(std::uint32_t column, format::Value& value);

  BlockReader& reader_;
  const format::Schema& schema_;
  const std::shared_ptr<const Run> run_;
  const Caching caching_;

  std::vector<std::uint32_t> wanted_columns_;  // Sorted, and always with those of the key.
  SkipPredicate unwanted_;
  std::atomic<std::uint64_t>* skipped_count_ = nullptr;

  Node root_;
  std::vector<PathStep> path_;
  std::shared_ptr<const format::DataBlock> block_;
  format::BlockHandle block_place_;
  std::size_t block_rows_ = 0;
  std::vector<const format::DecodedColumn*> columns_;  // Null until first needed.
  // Stand-ins for the columns that were added after the block was written.
  std::vector<std::unique_ptr<const format::DecodedColumn>> absent_columns_;
  format::DataBlock::RowRange keyed_rows_;  // The key's columns are decoded for these.
  std::size_t row_ = 0;
  bool valid_ = false;

  std::string key_part_;  // For CompareKeyAt.
  std::string key_;
  std::size_t key_row_ = SIZE_MAX;  // The row whose key is cached in `key_`.

  ReadAhead read_ahead_;
  std::size_t read_ahead_blocks_ = 1;
  std::size_t neighbours_loaded_ = 0;
  std::uint64_t scanned_bytes_ = 0;  // What has been fetched by stepping from block to block.
};

}  // namespace coldbase::db
