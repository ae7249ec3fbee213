#include "format/page.h"

#include <utility>
#include <vector>

#include "format/errors.h"
#include "format/integer_codec.h"
#include "format/string_codec.h"

namespace coldbase::format {
namespace {

// `numbers` holds only the non-null values. This moves each value to the position of its row. A
// null row gets a neighbour's value, which never widens the range that must be packed.
void SpreadOverNulls(std::vector<std::uint64_t>& numbers, const Bitmap& nulls, std::size_t rows) {
  std::size_t unplaced = numbers.size();
  if (unplaced == 0) return;
  std::uint64_t number = numbers.back();
  numbers.resize(rows);
  for (std::size_t row = rows; row > unplaced;) {
    --row;
    if (!nulls.Contains(row)) number = numbers[--unplaced];
    numbers[row] = number;
  }
}

}  // namespace

Result<Page> Page::Read(std::string_view stored, std::size_t rows) {
  ByteReader reader(stored);
  Page page;
  const std::uint64_t kind = reader.Fixed(1);
  if (kind > static_cast<std::uint8_t>(ColumnKind::kBytes)) return Unknown("column kind", kind);
  page.kind_ = static_cast<ColumnKind>(kind);
  CB_ASSIGN(page.nulls_, Bitmap::Read(reader, rows));
  const std::size_t present = rows - page.nulls_.Count();

  std::vector<std::uint64_t> numbers;
  if (page.kind_ == ColumnKind::kBytes) {
    CB_ASSIGN(DecodedStrings strings, ReadStrings(reader, present));
    numbers = std::move(strings.picks);
    page.bounds_ = PackedIntegers(strings.entries.bounds);
    page.bytes_ = std::move(strings.entries.bytes);
  } else if (auto in_place =
                 page.has_nulls() ? std::nullopt : BorrowIntegers(reader.rest(), rows)) {
    page.numbers_ = std::move(*in_place);
    return page;
  } else {
    CB_ASSIGN(numbers, ReadIntegers(reader, present));
  }
  if (!reader.Finished()) return Malformed("page");
  SpreadOverNulls(numbers, page.nulls_, rows);
  page.numbers_ = PackedIntegers(numbers);
  return page;
}

Page Page::Repeating(ColumnKind kind, const Value& value, std::size_t rows) {
  Page page;
  page.kind_ = kind;
  if (value.null) page.nulls_ = Bitmap::AtLeast(rows);
  page.numbers_ = PackedIntegers::Linear(value.integer, 0);
  page.bounds_ = PackedIntegers::Linear(0, value.bytes.size());
  page.bytes_ = value.bytes;
  return page;
}

std::size_t Page::MemoryBytes() const {
  return sizeof(*this) + nulls_.HeapBytes() + numbers_.HeapBytes() + bounds_.HeapBytes() +
         bytes_.capacity();
}

}  // namespace coldbase::format
