#include "format/row.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "base/bytes.h"
#include "format/bounded_append.h"
#include "format/errors.h"
#include "format/words.h"

namespace coldbase::format {
namespace {

// An encoded row starts with its number of columns. That is never zero, so zero marks a tombstone.
constexpr std::uint64_t kTombstone = 0;

constexpr std::size_t kMaxVarintBytes = 10;
// Enough for a presence byte and then a whole word or a length, or for a word and a column's
// number.
constexpr std::size_t kMaxOverheadBytes = 1 + kMaxVarintBytes;

char* WriteVarint(char* to, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7) *to++ = static_cast<char>(value | 0x80);
  *to++ = static_cast<char>(value);
  return to;
}

// A column that was made nullable keeps the encoding that older rows have, with no presence byte.
// Its NULL is a blank value, and the column's number then follows the row's last value.
inline bool HasPresenceByte(const Column& column) {
  return column.nullable && !column.made_nullable;
}

inline char* WriteValue(char* to, const Column& column, const Value& value) {
  if (HasPresenceByte(column)) {
    *to++ = value.null ? '\0' : '\1';
    if (value.null) return to;
  }
  if (column.kind == ColumnKind::kInteger) {
    StoreBig(to, value.integer, column.width);
    return to + column.width;
  }
  return std::ranges::copy(value.bytes, WriteVarint(to, value.bytes.size())).out;
}

// Appends `header`, then the columns `column_at(0)` to `column_at(count - 1)`.
void AppendValues(std::string& out, const Schema& schema, Row row, std::uint64_t header,
                  std::size_t count, auto column_at) {
  std::size_t bound = kMaxVarintBytes + count * kMaxOverheadBytes;
  for (std::size_t i = 0; i < count; ++i) bound += row[column_at(i)].bytes.size();
  AppendBounded(out, bound, [&](char* to) {
    const Column* columns = schema.columns.data();
    to = WriteVarint(to, header);
    bool lists_nulls = false;
    for (std::size_t i = 0; i < count; ++i) {
      to = WriteValue(to, columns[column_at(i)], row[column_at(i)]);
      lists_nulls |= columns[column_at(i)].made_nullable;
    }
    for (std::size_t i = 0; lists_nulls && i < count; ++i) {
      if (columns[column_at(i)].made_nullable && row[column_at(i)].null)
        to = WriteVarint(to, column_at(i));
    }
    return to;
  });
}

inline std::uint64_t ReadInteger(ByteReader& reader, std::size_t width) {
  if (reader.rest().size() < kWordBytes) return reader.Fixed(width);
  const std::uint64_t word = __builtin_bswap64(LoadLittle(reader.rest().data()));
  reader.Bytes(width);
  return word >> (64 - 8 * width);
}

inline void ReadValue(ByteReader& reader, const Column& column, Value& value) {
  value = {};
  if (HasPresenceByte(column)) {
    const std::uint64_t present = reader.Fixed(1);
    if (present > 1) reader.Reject();
    value.null = present == 0;
    if (value.null) return;
  }
  if (column.kind == ColumnKind::kInteger) {
    value.integer = ReadInteger(reader, column.width);
  } else {
    value.bytes = reader.Sized();
  }
}

}  // namespace

void AppendRow(std::string& out, const Schema& schema, Row row, bool deleted) {
  if (deleted) {
    AppendValues(out, schema, row, kTombstone, schema.key.size(),
                 [&](std::size_t part) { return schema.key[part].column; });
  } else {
    AppendValues(out, schema, row, schema.columns.size(), schema.columns.size(),
                 [](std::size_t column) { return column; });
  }
}

bool IsTombstone(std::string_view encoded) {
  return encoded.starts_with(static_cast<char>(kTombstone));
}

Status ReadRow(std::string_view encoded, const Schema& schema, std::span<Value> row) {
  ByteReader reader(encoded);
  const std::size_t columns = schema.columns.size();
  const std::uint64_t stored = reader.Varint();
  if (stored > columns) return Malformed("row: it has more columns than its table");
  if (stored == kTombstone) {
    if (!IsTombstone(encoded)) return Malformed("row");
    for (std::size_t i = 0; i < columns; ++i) row[i] = {.null = schema.columns[i].nullable};
    for (const KeyPart& part : schema.key) {
      ReadValue(reader, schema.columns[part.column], row[part.column]);
    }
  } else {
    for (std::size_t i = 0; i < stored; ++i) ReadValue(reader, schema.columns[i], row[i]);
    for (std::size_t i = stored; i < columns; ++i) row[i] = schema.columns[i].Absent();
    while (reader.ok() && !reader.Finished()) {
      const std::uint64_t column = reader.Varint();
      if (column >= stored || !schema.columns[column].made_nullable) return Malformed("row");
      row[column] = Value::Null();
    }
  }
  if (!reader.Finished()) return Malformed("row");
  return {};
}

}  // namespace coldbase::format
