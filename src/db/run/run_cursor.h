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

// A merge or a check reads each block once: it should neither trust nor disturb the cache.
enum class Caching : std::uint8_t { kUse, kBypass };

// Says that no entry under a directory entry is wanted.
using SkipPredicate = std::function<bool(const format::ZoneMap&)>;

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

  // How many entries sort before `key`. Moves the cursor.
  Result<std::uint64_t> Rank(std::string_view key);

  // Adds the first block on the way to `key` that is not in the cache, if there is one.
  void AddPrefetchRequest(std::string_view key,
                          std::vector<BlockReader::PrefetchRequest>& requests) const;

  const Run& run() const { return *run_; }
  // Seek and Next then pass over such blocks unread, and add them to `count`. Null ends that.
  void SkipBlocks(SkipPredicate unwanted, std::atomic<std::uint64_t>* count) {
    unwanted_ = std::move(unwanted);
    passed_ = count;
  }

  // The rest are about the block of the current entry.
  const format::DataBlock& block() const { return *block_; }
  BlockAddress address() const { return {run_->id, BlockSpace::kRun, block_ordinal_}; }
  // Null in a run of one block.
  const format::ZoneMap* zone_map() const {
    return path_.empty() ? nullptr : &(*path_.back().directory)[path_.back().index].zone_map;
  }
  std::size_t row() const { return row_; }
  void MoveTo(std::size_t row) { row_ = row; }
  // How many entries from the current one on, `most` at most, are before `end`. Empty is no end.
  std::size_t CountBefore(std::string_view end, std::size_t most);
  // False if some of the first `count` were added after the block was written.
  bool HasColumns(std::size_t count) const { return count <= block_->columns(); }
  // The block must have it.
  Result<const format::DecodedColumn*> Column(std::uint32_t column);

 private:
  struct Step {
    std::shared_ptr<const Directory> directory;
    std::size_t index = 0;
  };

  // Enters the data block that `choose` leads to, below the directories now in path_. With
  // `passing`, that is the first wanted one from there on, and false means that there is none.
  template <typename Choose>
  Result<bool> Descend(Choose choose, int direction, bool passing);
  // Moves to the neighbouring directory entry, at whatever level that is. False at the run's end.
  bool StepAside(int direction);
  Status Enter(const format::BlockPlace& place, std::uint64_t entries, int direction);
  Status EnterNeighbour(int direction);
  Result<Node> Load(const format::BlockPlace& place, bool directory, int direction);
  Result<Node> LoadNeighbour(const format::BlockPlace& place, int direction);
  // Adds the next wanted blocks of the lowest directory that are not at hand.
  void PlanReadAhead(ReadAhead::Places& places, int direction);
  Status DecodeColumn(std::uint32_t column);
  // The first row from `low` to before `high` whose key is not below `key`, or else `high`.
  std::size_t LowerBound(std::string_view key, std::size_t low, std::size_t high);
  std::string_view KeyAt(std::size_t row);

  BlockReader& reader_;
  const format::Schema& schema_;
  const std::shared_ptr<const Run> run_;
  const Caching caching_;

  SkipPredicate unwanted_;
  std::atomic<std::uint64_t>* passed_ = nullptr;

  Node root_;
  std::vector<Step> path_;
  std::shared_ptr<const format::DataBlock> block_;
  std::uint64_t block_ordinal_ = 0;
  std::size_t block_rows_ = 0;
  std::vector<const format::DecodedColumn*> columns_;  // Null until first needed.
  std::size_t row_ = 0;
  bool valid_ = false;

  std::string key_;
  std::size_t key_row_ = SIZE_MAX;  // Whose key key_ is.

  ReadAhead ahead_;
  std::size_t read_ahead_blocks_ = 1;
  std::size_t neighbours_loaded_ = 0;
};

}  // namespace coldbase::db
