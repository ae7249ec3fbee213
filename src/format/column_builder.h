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

  // The builder must not be empty. The returned bytes point into the builder.
  Value First() const { return nulls_.Contains(0) ? Value::Null() : NonNullValue(0); }
  Value Last(std::size_t rows) const;

  ColumnRange Range(const Bitmap& tombstones, std::size_t rows) const;
  void AppendTo(std::string& out, std::size_t rows) const;

  // Empties the builder. Buffers are kept for the next block, unless a huge value enlarged them.
  void Clear();

 private:
  // Returns the non-null value with this index. Nulls are not counted.
  Value NonNullValue(std::size_t index) const;

  ColumnKind kind_;
  Bitmap nulls_;
  std::vector<std::uint64_t> integers_;
  StringList strings_;
};

}  // namespace coldbase::format
