#include "format/schema.h"

#include "format/words.h"

namespace coldbase::format {
namespace {

constexpr std::uint64_t kHoldsBytes = 1;
constexpr std::uint64_t kNullable = 2;
constexpr std::uint64_t kAbsentNull = 4;
constexpr std::uint64_t kEscaped = 8;
constexpr std::uint64_t kMadeNullable = 16;
constexpr std::uint64_t kDropped = 32;

void AppendColumn(std::string& out, const Column& column) {
  const std::uint64_t flags =
      (column.kind == ColumnKind::kBytes ? kHoldsBytes : 0) | (column.nullable ? kNullable : 0) |
      (column.absent_null ? kAbsentNull : 0) | (column.escaped ? kEscaped : 0) |
      (column.made_nullable ? kMadeNullable : 0) | (column.dropped ? kDropped : 0);
  AppendFixed(out, flags, 1);
  AppendFixed(out, column.width, 1);
  AppendVarint(out, column.absent_integer);
  AppendSized(out, column.absent_bytes);
}

bool WellFormed(const Column& column) {
  if ((column.absent_null || column.made_nullable) && !column.nullable) return false;
  if (column.kind == ColumnKind::kBytes) return true;
  return column.width >= 1 && column.width <= kWordBytes &&
         BytesFor(column.absent_integer) <= column.width;
}

Column ReadColumn(ByteReader& reader) {
  const std::uint64_t flags = reader.Fixed(1);
  Column column;
  column.kind = (flags & kHoldsBytes) != 0 ? ColumnKind::kBytes : ColumnKind::kInteger;
  column.nullable = (flags & kNullable) != 0;
  column.absent_null = (flags & kAbsentNull) != 0;
  column.escaped = (flags & kEscaped) != 0;
  column.made_nullable = (flags & kMadeNullable) != 0;
  column.dropped = (flags & kDropped) != 0;
  column.width = static_cast<std::uint8_t>(reader.Fixed(1));
  column.absent_integer = reader.Varint();
  column.absent_bytes = reader.Sized();
  if (flags >= 2 * kDropped || !WellFormed(column)) reader.Reject();
  return column;
}

}  // namespace

void AppendSchema(std::string& out, const Schema& schema) {
  AppendVarint(out, schema.columns.size());
  for (const Column& column : schema.columns) AppendColumn(out, column);
  AppendVarint(out, schema.key.size());
  for (const KeyPart& part : schema.key) {
    AppendVarint(out, std::uint64_t{part.column} * 2 + (part.descending ? 1 : 0));
  }
}

Schema ReadSchema(ByteReader& reader) {
  Schema schema;
  for (std::size_t left = reader.Count(); left > 0 && reader.ok(); --left) {
    schema.columns.push_back(ReadColumn(reader));
  }
  for (std::size_t left = reader.Count(); left > 0 && reader.ok(); --left) {
    const std::uint64_t part = reader.Varint();
    if (part / 2 >= schema.columns.size() || schema.columns[part / 2].made_nullable ||
        schema.columns[part / 2].dropped)
      reader.Reject();
    schema.key.push_back({static_cast<std::uint32_t>(part / 2), part % 2 == 1});
  }
  if (schema.key.empty()) reader.Reject();
  return schema;
}

}  // namespace coldbase::format
