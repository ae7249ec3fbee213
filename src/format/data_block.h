// A data block: consecutive entries of one index, stored column by column.
#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "format/bitmap.h"
#include "format/column.h"
#include "format/column_builder.h"
#include "format/directory_block.h"
#include "format/schema.h"

namespace coldbase::format {

// Builds data blocks. The builder throws std::logic_error instead of producing a block that could
// not be read back. That happens past 65,536 rows, which is far beyond Full(), and on any use after
// a call that threw.
class DataBlockBuilder {
 public:
  // The schema must outlive the builder.
  explicit DataBlockBuilder(const Schema& schema);

  // Copies the row. Keys must ascend. A tombstone's non-key columns must be blank (see ReadRow).
  void Add(Row row, bool deleted);

  std::size_t rows() const { return rows_; }
  // Whether the block has reached its target number of rows or bytes. A row of any size may be
  // added to a block that is not full.
  bool Full() const { return rows_ >= kFullRows || bytes_ >= full_bytes_; }

  // Returns the block's payload, sets `zone_map`, and empties the builder. The block must have at
  // least one row.
  std::string Finish(ZoneMap& zone_map);

 private:
  static constexpr std::size_t kFullRows = 16384;

  void BeginChange();

  const Schema* schema_;
  std::vector<ColumnBuilder> columns_;
  Bitmap tombstones_;
  std::size_t rows_ = 0;
  std::size_t bytes_ = 0;
  std::size_t fixed_row_bytes_ = 0;  // The bytes charged for each row, besides its strings.
  std::size_t full_bytes_;
  bool changing_ = false;  // Stays set after an exception, when the columns may differ in length.
};

// A parsed data block. Each column is decoded on first use and then kept. Thread-safe.
class DataBlock {
 public:
  // `payload` is a view into `*owner`, as Unseal gives it.
  static Result<std::shared_ptr<const DataBlock>> Parse(std::shared_ptr<const std::string> owner,
                                                        std::string_view payload);

  std::size_t rows() const { return rows_; }
  bool has_tombstones() const { return !tombstones_.empty(); }
  bool deleted(std::size_t row) const { return tombstones_.Contains(row); }

  // The number of stored columns. Any further columns of the schema were added after the block was
  // written: use Column::Absent() for them.
  std::size_t columns() const { return slots_.size(); }
  // Returns a column, which lives as long as the block. `index` must be below columns().
  Result<const DecodedColumn*> Decode(std::size_t index) const;

  // Includes `*owner`, and grows as columns are decoded.
  std::size_t MemoryBytes() const { return memory_bytes_.load(std::memory_order_relaxed); }

 private:
  struct Slot {
    std::string_view stored;
    std::unique_ptr<const DecodedColumn> decoded;  // Set once, before `ready`.
    std::atomic<bool> ready = false;
  };

  std::shared_ptr<const std::string> owner_;
  std::size_t rows_ = 0;
  Bitmap tombstones_;
  mutable std::mutex decoding_;
  mutable std::vector<Slot> slots_;
  mutable std::atomic<std::size_t> memory_bytes_ = 0;
};

}  // namespace coldbase::format
