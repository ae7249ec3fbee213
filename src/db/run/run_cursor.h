#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "db/run/block_reader.h"
#include "db/run/cursor.h"
#include "db/run/run.h"

namespace coldbase::db {

// A merge or a check reads each block once: it should neither trust nor disturb the cache.
enum class Caching : std::uint8_t { kUse, kBypass };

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

 private:
  struct Step {
    std::shared_ptr<const Directory> directory;
    std::size_t index = 0;
  };

  // Enters the data block that `choose` leads to, below the directories now in path_.
  template <typename Choose>
  Status Descend(Choose choose, int direction);
  Status EnterNeighbour(int direction);
  Result<Node> Load(const format::BlockPlace& place, bool directory, int direction);
  std::vector<format::BlockPlace> PlanReadAhead(const format::BlockPlace& place, int direction);
  Status DecodeColumn(std::uint32_t column);
  std::size_t LowerBound(std::string_view key);
  std::string_view KeyAt(std::size_t row);

  BlockReader& reader_;
  const format::Schema& schema_;
  const std::shared_ptr<const Run> run_;
  const Caching caching_;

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

  std::vector<std::pair<std::uint64_t, Node>> read_ahead_;  // By ordinal.
  std::size_t read_ahead_blocks_ = 1;
};

}  // namespace coldbase::db
