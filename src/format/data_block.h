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
#include "format/envelope.h"

namespace coldbase::format {

// The payload of an envelope, together with the envelope. The checksum follows the payload, which
// lets a decoder load a whole word at any position.
struct SharedPayload {
  std::shared_ptr<const std::string> sealed;
  std::string_view bytes;
};

// A parsed data block. It gains separately stored columns as readers fetch them, and decoded pages
// as readers use them. Thread-safe.
class DataBlock {
 public:
  // `kind` is kDataBlock or kBlockHead.
  static Result<std::shared_ptr<const DataBlock>> Parse(Kind kind, SharedPayload payload);
  // Returns a block that shares this one's stored bytes, and has nothing decoded.
  std::shared_ptr<const DataBlock> WithoutDecodedPages() const;

  std::size_t rows() const { return head_->rows; }
  bool has_tombstones() const { return !head_->tombstones.empty(); }
  bool deleted(std::size_t row) const { return head_->tombstones.Contains(row); }

  struct RowRange {
    std::size_t first = 0;
    std::size_t end = 0;
  };
  // The block indexes the key of one row in every so many. FindKey returns the rows from the last
  // indexed key that is below `key` up to the next, so the first row that is not below `key` is one
  // of them or the row after them. RowsAround widens a range to such bounds.
  RowRange FindKey(std::string_view key) const;
  RowRange RowsAround(RowRange rows) const;

  // The number of stored columns. Any further columns of the schema were added after the block was
  // written: use Column::Absent() for them. The methods below take only stored columns.
  std::size_t columns() const { return slots_.size(); }
  // The size of a separate column's payload. Zero for a column that came with the block.
  std::size_t SeparateBytes(std::size_t column) const { return head_->columns[column].separate; }
  // Whether the column came with the block, or has been attached.
  bool Has(std::size_t column) const {
    return slots_[column].present.load(std::memory_order_acquire);
  }
  Status Attach(std::size_t column, SharedPayload payload) const;

  // These require Has(column). They decode what DecodedColumn's methods of the same names do, and
  // return the column, which lives as long as the block.
  Result<const DecodedColumn*> DecodeRow(std::size_t column, std::size_t row) const;
  Result<const DecodedColumn*> DecodeRows(std::size_t column, RowRange rows) const;

  // What was given to Parse and to Attach.
  Kind kind() const { return head_->kind; }
  std::string_view payload() const { return head_->payload.bytes; }
  std::string_view payload(std::size_t column) const { return slots_[column].stored.bytes; }

  // Together, these are the block's memory.
  std::size_t StoredBytes() const { return stored_bytes_.load(std::memory_order_relaxed); }
  std::size_t DecodedBytes() const { return decoded_bytes_.load(std::memory_order_relaxed); }

 private:
  struct Head {
    struct Column {
      std::string_view stored;  // Empty for a separate column.
      std::size_t separate = 0;
    };

    Kind kind = Kind::kDataBlock;
    SharedPayload payload;
    std::size_t rows = 0;
    Bitmap tombstones;
    std::size_t key_interval = 0;
    std::vector<std::string_view> keys;  // Of the rows `key_interval`, twice that, and so on.
    std::vector<Column> columns;
  };
  // Each member is set once, under `mutex_`, and before the flag that follows it.
  struct Slot {
    SharedPayload stored;
    std::atomic<bool> present = false;
    std::unique_ptr<const DecodedColumn> decoded;
    std::atomic<bool> opened = false;
  };

  static std::shared_ptr<DataBlock> FromHead(std::shared_ptr<const Head> head);
  template <typename Decode>
  Result<const DecodedColumn*> OpenAndDecode(std::size_t column, Decode decode) const;

  std::shared_ptr<const Head> head_;
  mutable std::mutex mutex_;
  mutable std::vector<Slot> slots_;
  mutable std::atomic<std::size_t> stored_bytes_ = 0;
  mutable std::atomic<std::size_t> decoded_bytes_ = 0;
};

}  // namespace coldbase::format
