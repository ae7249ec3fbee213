// Memcomparable keys: they sort bytewise as their values do. NULL sorts first, or last in a
// descending part. No encoded part is a prefix of another, so the key of the first N parts is a
// prefix of exactly the keys that have those N values.
#pragma once

#include <compare>
#include <cstddef>
#include <string>
#include <string_view>

#include "format/schema.h"

namespace coldbase::format {

// Appends `value` as part number `part` of the schema's key.
void AppendKeyPart(std::string& out, const Schema& schema, std::size_t part, const Value& value);

// Compares `value`, as that part of a key, with as many bytes from the start of `key`, and removes
// those bytes from `key`.
inline std::strong_ordering CompareKeyPart(const Schema& schema, std::size_t part,
                                           const Value& value, std::string_view& key,
                                           std::string& scratch) {
  const Column& column = schema.columns[schema.key[part].column];
  // Most keys are plain integers, which are compared faster than they are encoded.
  if (column.kind == ColumnKind::kInteger && !column.nullable && !schema.key[part].descending &&
      key.size() >= column.width) {
    std::uint64_t number = 0;
    for (const char byte : key.substr(0, column.width))
      number = number << 8 | static_cast<std::uint8_t>(byte);
    key.remove_prefix(column.width);
    return value.integer <=> number;
  }
  scratch.clear();
  AppendKeyPart(scratch, schema, part, value);
  const std::string_view other = key.substr(0, scratch.size());
  key.remove_prefix(other.size());
  return std::string_view(scratch) <=> other;
}

// Appends the first `parts` parts of the row's key.
void AppendKey(std::string& out, const Schema& schema, Row row, std::size_t parts);

inline void AppendKey(std::string& out, const Schema& schema, Row row) {
  AppendKey(out, schema, row, schema.key.size());
}

// Decodes `key` into the key columns of `row`, whose bytes then point into `scratch`. Returns false
// unless `key` is a complete key and all its byte columns are `escaped`.
bool ReadKey(std::string_view key, const Schema& schema, std::span<Value> row,
             std::string& scratch);

// Returns the number of leading parts that two complete keys have in common.
std::size_t CommonKeyParts(const Schema& schema, std::string_view left, std::string_view right);

}  // namespace coldbase::format
