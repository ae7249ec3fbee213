#include "format/column.h"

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

Result<DecodedColumn> DecodedColumn::Read(std::string_view stored, std::size_t rows) {
  ByteReader reader(stored);
  DecodedColumn column;
  const std::uint64_t kind = reader.Fixed(1);
  if (kind > static_cast<std::uint8_t>(ColumnKind::kBytes)) return Unknown("column kind", kind);
  column.kind_ = static_cast<ColumnKind>(kind);
  CB_ASSIGN(column.nulls_, Bitmap::Read(reader, rows));
  const std::size_t present = rows - column.nulls_.Count();

  std::vector<std::uint64_t> numbers;
  if (column.kind_ == ColumnKind::kInteger) {
    CB_ASSIGN(numbers, ReadIntegers(reader, present));
  } else {
    CB_ASSIGN(DecodedStrings strings, ReadStrings(reader, present));
    numbers = std::move(strings.picks);
    column.bounds_ = PackedIntegers(strings.entries.bounds);
    column.bytes_ = std::move(strings.entries.bytes);
  }
  if (!reader.Finished()) return Malformed("column");
  SpreadOverNulls(numbers, column.nulls_, rows);
  column.numbers_ = PackedIntegers(numbers);
  return column;
}

std::size_t DecodedColumn::MemoryBytes() const {
  return sizeof(*this) + nulls_.HeapBytes() + numbers_.HeapBytes() + bounds_.HeapBytes() +
         bytes_.capacity();
}

}  // namespace coldbase::format
