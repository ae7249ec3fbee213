#include "format/column_builder.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "format/column.h"
#include "format/compression.h"
#include "format/integer_codec.h"
#include "format/integer_stats.h"

namespace coldbase::format {
namespace {

// A buffer with more than this many bytes for each row is freed between blocks.
constexpr std::size_t kMaxKeptBytesPerRow = 128;
// Reading a row decodes a page of codes and a page of the dictionary, so the second is kept small.
constexpr std::size_t kSmallerDictionaryPages = 4;
// Text decodes faster than integers, byte for byte, and gains more from being compressed together.
constexpr std::size_t kLargerTextPages = 2;

}  // namespace

Value ColumnBuilder::At(std::size_t row) const {
  if (nulls_.Contains(row)) return Value::Null();
  const std::size_t index = row - nulls_.CountBelow(row);
  return kind_ == ColumnKind::kInteger ? Value::Integer(integers_[index])
                                       : Value::Bytes(strings_[index]);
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

std::size_t ColumnBuilder::RowsPerPage(std::size_t rows, std::size_t page_bytes) const {
  const std::size_t row_bytes =
      std::max(strings_.bytes.size() / rows / kLargerTextPages, kWordBytes);
  return std::bit_floor(std::clamp<std::size_t>(page_bytes / row_bytes, 1, kMaxValues));
}

void ColumnBuilder::AppendTo(std::string& out, std::size_t rows, std::size_t page_bytes) const {
  if (rows <= RowsPerPage(rows, page_bytes)) {
    AppendPage(out, 0, rows, 0);
    return;
  }
  out.push_back(static_cast<char>(kPagedColumn));
  out.push_back(static_cast<char>(kind_));
  ColumnBuilder dictionary(kind_);
  ColumnBuilder codes(ColumnKind::kInteger);
  if (!BuildDictionary(dictionary, codes)) {
    AppendVarint(out, 0);
    return AppendPages(out, rows, page_bytes);
  }
  AppendVarint(out, dictionary.values());
  dictionary.AppendPages(out, dictionary.values(), page_bytes / kSmallerDictionaryPages);
  codes.AppendPages(out, rows, page_bytes);
}

bool ColumnBuilder::BuildDictionary(ColumnBuilder& dictionary, ColumnBuilder& codes) const {
  const bool integers = kind_ == ColumnKind::kInteger;
  std::optional<Repeats> found =
      integers ? ChooseDictionary(integers_) : ChooseDictionary(strings_);
  if (!found) return false;
  std::vector<std::uint32_t> order(found->kept.size());
  std::iota(order.begin(), order.end(), 0);
  // Sorted strings share prefixes, which makes up for compressing them in small pages.
  if (!integers)
    std::ranges::sort(order, {}, [&](std::uint32_t entry) { return strings_[found->kept[entry]]; });
  std::vector<std::uint32_t> code_of(order.size());
  for (std::size_t code = 0; code < order.size(); ++code) {
    code_of[order[code]] = code;
    const std::size_t index = found->kept[order[code]];
    dictionary.Add(integers ? Value::Integer(integers_[index]) : Value::Bytes(strings_[index]), 0);
  }
  std::size_t entries_seen = 0;
  for (std::uint64_t& code : found->layout) code = code_of[code == 0 ? entries_seen++ : code - 1];
  codes.integers_ = std::move(found->layout);
  codes.nulls_ = nulls_;
  return true;
}

void ColumnBuilder::AppendPages(std::string& out, std::size_t rows, std::size_t page_bytes) const {
  const std::size_t page_rows = RowsPerPage(rows, page_bytes);
  AppendFixed(out, std::countr_zero(page_rows), 1);
  for (std::size_t row = 0, value = 0; row < rows; row += page_rows) {
    const std::size_t start = out.size();
    value = AppendPage(out, row, std::min(page_rows, rows - row), value);
    InsertSize(out, start);
  }
}

std::size_t ColumnBuilder::AppendPage(std::string& out, std::size_t first_row, std::size_t rows,
                                      std::size_t first_value) const {
  const Bitmap nulls = nulls_.Slice(first_row, first_row + rows);
  const std::size_t count = rows - nulls.Count();
  out.push_back(static_cast<char>(kind_));
  nulls.AppendTo(out, rows);
  if (kind_ == ColumnKind::kInteger) {
    // A dictionary has already been considered for a column of several pages.
    const auto values = std::span(integers_).subspan(first_value, count);
    count == integers_.size() ? AppendIntegers(out, values)
                              : AppendIntegersWithoutDictionary(out, values);
  } else if (count == strings_.size()) {
    AppendStrings(out, strings_);  // One huge value should not be copied.
  } else {
    AppendStrings(out, strings_.Slice(first_value, first_value + count));
  }
  return first_value + count;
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
