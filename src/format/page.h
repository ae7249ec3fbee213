// A page: consecutive values of one column. It is the unit that is compressed and decoded.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"
#include "format/bitmap.h"
#include "format/packed_integers.h"
#include "format/schema.h"

namespace coldbase::format {

// A decoded page, ready for random access.
class Page {
 public:
  // The page may borrow from `stored`, and may read the kWordBytes that follow it.
  static Result<Page> Read(std::string_view stored, std::size_t rows);
  // A page whose rows all have this value.
  static Page Repeating(ColumnKind kind, const Value& value, std::size_t rows);

  ColumnKind kind() const { return kind_; }

  bool has_nulls() const { return !nulls_.empty(); }
  bool null(std::size_t row) const { return nulls_.Contains(row); }
  // Returns the row's integer or, in a page of bytes, the index of its string within the page.
  // Equal strings may have different indexes.
  std::uint64_t number(std::size_t row) const { return numbers_[row]; }

  // Returns the row's value, whose bytes point into this page.
  Value At(std::size_t row) const {
    if (nulls_.Contains(row)) return Value::Null();
    const std::uint64_t number = numbers_[row];
    if (kind_ == ColumnKind::kInteger) return Value::Integer(number);
    const std::uint64_t start = bounds_[number];
    return Value::Bytes({bytes_.data() + start, bounds_[number + 1] - start});
  }

  std::size_t MemoryBytes() const;

 private:
  ColumnKind kind_ = ColumnKind::kInteger;
  Bitmap nulls_;
  PackedIntegers numbers_;  // For each row, its integer or the index of its string.
  PackedIntegers bounds_;   // String i lies between bounds i and i + 1 of `bytes_`.
  std::string bytes_;
};

}  // namespace coldbase::format
