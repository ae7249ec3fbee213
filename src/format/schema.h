// What the entries of one index look like. The format knows integers and byte strings; the engine
// maps every SQL type onto them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"

namespace coldbase::format {

enum class ColumnKind : std::uint8_t { kInteger = 0, kBytes = 1 };

// One column of one entry. A Value does not own its bytes. The member that the column's kind does
// not use is zero or empty, and both members are when the value is null.
struct Value {
  std::uint64_t integer = 0;
  std::string_view bytes;
  bool null = false;

  static Value Integer(std::uint64_t number) { return {.integer = number}; }
  static Value Bytes(std::string_view text) { return {.bytes = text}; }
  static Value Null() { return {.null = true}; }

  bool operator==(const Value&) const = default;
};

// One value for each column of a schema.
using Row = std::span<const Value>;

struct Column {
  ColumnKind kind = ColumnKind::kInteger;
  bool nullable = false;
  std::uint8_t width = 8;  // Integers are unsigned and below 256^width; 1 to 8. Unused for bytes.

  // What the column holds in entries that were written before it was added.
  bool absent_null = false;
  std::uint64_t absent_integer = 0;
  std::string absent_bytes;
  // If set, a key holds this column's bytes escaped instead of in padded groups (see key.cc), so
  // that people and other programs can read the key.
  bool escaped = false;
  // The column was NOT NULL when older rows were encoded, so a row records its NULL in another way
  // (see row.cc). It is never part of the key.
  bool made_nullable = false;
  // Nothing reads the column any more, and its values are left out when entries are rewritten.
  bool dropped = false;

  Value Absent() const { return {absent_integer, absent_bytes, absent_null}; }
  bool operator==(const Column&) const = default;
};

struct KeyPart {
  std::uint32_t column = 0;
  bool descending = false;

  bool operator==(const KeyPart&) const = default;
};

// Once a schema has stored entries, columns may be appended, and a column outside the key may be
// made nullable or marked as dropped. Nothing else about it may change.
struct Schema {
  std::vector<Column> columns;
  std::vector<KeyPart> key;  // Not empty. An entry's key is computed from these, never stored.

  bool HasDroppedColumns() const { return std::ranges::any_of(columns, &Column::dropped); }
  bool operator==(const Schema&) const = default;
};

void AppendSchema(std::string& out, const Schema& schema);
// Calls reader.Reject() if the schema is malformed.
Schema ReadSchema(ByteReader& reader);

}  // namespace coldbase::format
