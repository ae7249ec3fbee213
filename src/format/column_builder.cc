#include "format/column_builder.h"

#include <algorithm>

#include "format/integer_codec.h"
#include "format/integer_stats.h"

namespace coldbase::format {
namespace {

// A buffer with more than this many bytes for each row is freed between blocks.
constexpr std::size_t kMaxKeptBytesPerRow = 128;

}  // namespace

Value ColumnBuilder::NonNullValue(std::size_t index) const {
  return kind_ == ColumnKind::kInteger ? Value::Integer(integers_[index])
                                       : Value::Bytes(strings_[index]);
}

Value ColumnBuilder::Last(std::size_t rows) const {
  return nulls_.Contains(rows - 1) ? Value::Null() : NonNullValue(rows - nulls_.Count() - 1);
}

ColumnRange ColumnBuilder::Range(const Bitmap& tombstones, std::size_t rows) const {
  if (tombstones.empty()) {
    if (integers_.empty()) return {.has_null = !nulls_.empty()};
    const Extent extent = ExtentOf(integers_);
    return {extent.min, extent.min + extent.spread, !nulls_.empty()};
  }
  ColumnRange range;
  std::size_t next = 0;
  for (std::size_t row = 0; row < rows; ++row) {
    const bool live = !tombstones.Contains(row);
    if (nulls_.Contains(row)) {
      range.has_null = range.has_null || live;
    } else if (kind_ == ColumnKind::kInteger) {
      const std::uint64_t value = integers_[next++];
      if (!live) continue;
      range.min = std::min(range.min, value);
      range.max = std::max(range.max, value);
    }
  }
  return range;
}

void ColumnBuilder::AppendTo(std::string& out, std::size_t rows) const {
  out.push_back(static_cast<char>(kind_));
  nulls_.AppendTo(out, rows);
  if (kind_ == ColumnKind::kInteger) {
    AppendIntegers(out, integers_);
  } else {
    AppendStrings(out, strings_);
  }
}

void ColumnBuilder::Clear() {
  nulls_ = {};
  integers_.clear();
  strings_.bytes.clear();
  if (strings_.bytes.capacity() > strings_.size() * kMaxKeptBytesPerRow) {
    strings_.bytes.shrink_to_fit();
  }
  strings_.bounds.resize(1);
}

}  // namespace coldbase::format
