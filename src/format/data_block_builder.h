#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "format/bitmap.h"
#include "format/column_builder.h"
#include "format/directory_block.h"
#include "format/envelope.h"
#include "format/schema.h"

namespace coldbase::format {

inline constexpr std::size_t kDefaultPageBytes = 16 << 10;

// The payloads of a data block. A small block is stored whole, with the kind kDataBlock. A larger
// block has a head, with the kind kBlockHead, and its larger columns are stored separately.
struct EncodedBlock {
  struct SeparateColumn {
    std::uint32_t number = 0;
    std::string payload;
  };

  Kind kind = Kind::kDataBlock;
  std::string payload;
  std::vector<SeparateColumn> columns;
};

// Builds data blocks. The builder throws std::logic_error instead of producing a block that could
// not be read back. That happens past 65,536 rows, which is far beyond Full(), and on any use after
// a call that threw.
class DataBlockBuilder {
 public:
  // The schema must outlive the builder. `page_bytes` is about the decoded size of a page.
  explicit DataBlockBuilder(const Schema& schema, std::size_t page_bytes = kDefaultPageBytes);

  // Copies the row. Keys must ascend. A tombstone's non-key columns must be blank (see ReadRow).
  void Add(Row row, bool deleted);

  std::size_t rows() const { return rows_; }
  // Whether the block has reached its target number of rows or bytes. A row of any size may be
  // added to a block that is not full.
  bool Full() const { return rows_ >= kFullRows || bytes_ >= full_bytes_; }

  // Returns the block, sets `zone_map`, and empties the builder. The block must have at least one
  // row.
  EncodedBlock Finish(ZoneMap& zone_map);

 private:
  static constexpr std::size_t kFullRows = 16384;

  void BeginChange();
  std::string KeyAt(std::size_t row) const;
  void AppendKeyIndex(std::string& out) const;

  const Schema* schema_;
  std::size_t page_bytes_;
  std::vector<ColumnBuilder> columns_;
  Bitmap tombstones_;
  std::size_t rows_ = 0;
  std::size_t bytes_ = 0;
  std::size_t fixed_row_bytes_ = 0;  // The bytes charged for each row, besides its strings.
  std::size_t full_bytes_;
  bool changing_ = false;  // Stays set after an exception, when the columns may differ in length.
};

}  // namespace coldbase::format
