// A data block: consecutive entries of one index, stored column by column.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "format/column.h"
#include "format/directory_block.h"
#include "format/schema.h"

namespace coldbase::format {

class DataBlockBuilder {
 public:
  // The schema must outlive the builder.
  explicit DataBlockBuilder(const Schema& schema);

  // Copies the row. Keys must ascend. A deletion's other columns must be blank (see ReadRow).
  void Add(Row row, bool deleted);

  std::size_t rows() const;
  // True once the block has the rows or bytes that it should have. Any one row fits.
  bool Full() const;

  // Returns the payload of a block with at least one row, sets `summary`, and empties the builder.
  std::string Finish(Summary& summary);
};

// Thread-safe. Columns are decoded when first asked for, and kept.
class DataBlock {
 public:
  // `payload` is a view into `*owner`, as Unseal gives it.
  static Result<std::shared_ptr<const DataBlock>> Parse(std::shared_ptr<const std::string> owner,
                                                        std::string_view payload);

  std::size_t rows() const;
  bool deleted(std::size_t row) const;

  // Columns from this number on were added later: use Column::Absent() for them.
  std::size_t columns() const;
  // Lives as long as the block. `index` is below columns().
  Result<const DecodedColumn*> Decode(std::size_t index) const;

  // Grows as columns are decoded.
  std::size_t MemoryBytes() const;
};

}  // namespace coldbase::format
