#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "format/bitmap.h"
#include "format/directory_block.h"
#include "format/schema.h"
#include "format/string_codec.h"

namespace coldbase::format {

// Accumulates one column of a data block. In every method, `rows` is the number of values added so
// far.
class ColumnBuilder {
 public:
  explicit ColumnBuilder(ColumnKind kind) : kind_(kind) {}

  void Add(const Value& value, std::size_t rows) {
    if (value.null) {
      nulls_.Insert(rows);
    } else if (kind_ == ColumnKind::kInteger) {
      integers_.push_back(value.integer);
    } else {
      strings_.Add(value.bytes);
    }
  }

  // The returned bytes point into the builder.
  Value At(std::size_t row) const;
  ColumnRange Range(const Bitmap& tombstones, std::size_t rows) const;

  // The number of rows in a page, which is a power of two. Integers count as 8 bytes each, and a
  // page of text may have twice `page_bytes`.
  std::size_t RowsPerPage(std::size_t rows, std::size_t page_bytes) const;
  // Appends the column, in pages of that size.
  void AppendTo(std::string& out, std::size_t rows, std::size_t page_bytes) const;

  // Empties the builder. Buffers are kept for the next block, unless a huge value enlarged them.
  void Clear();

 private:
  // Adds the distinct values to `dictionary` and makes `codes` stand for the rows, if that saves
  // space.
  bool BuildDictionary(ColumnBuilder& dictionary, ColumnBuilder& codes) const;
  void AppendPages(std::string& out, std::size_t rows, std::size_t page_bytes) const;
  // Appends the page of `rows` rows from `first_row`, whose first non-null value has the index
  // `first_value`. Returns the index of the next page's.
  std::size_t AppendPage(std::string& out, std::size_t first_row, std::size_t rows,
                         std::size_t first_value) const;
  std::size_t values() const {
    return kind_ == ColumnKind::kInteger ? integers_.size() : strings_.size();
  }

  ColumnKind kind_;
  Bitmap nulls_;
  // The values that are not null.
  std::vector<std::uint64_t> integers_;
  StringList strings_;
};

}  // namespace coldbase::format
