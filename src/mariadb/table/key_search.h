// The server's search keys and ranges, in the table layer's terms.
#pragma once

#include <bit>
#include <optional>

#include "mariadb/server.h"
#include "table/layout/key_search.h"
#include "table/layout/row_reader.h"

namespace coldbase::mariadb {

inline Result<table::Start> StartFor(ha_rkey_function find) {
  using table::Start;
  switch (find) {
    case HA_READ_KEY_EXACT:
    case HA_READ_PREFIX:
      return Start::kFirstOf;
    case HA_READ_PREFIX_LAST:
      return Start::kLastOf;
    case HA_READ_KEY_OR_NEXT:
      return Start::kAtOrAfter;
    case HA_READ_AFTER_KEY:
      return Start::kAfter;
    case HA_READ_KEY_OR_PREV:
    case HA_READ_PREFIX_LAST_OR_PREV:
      return Start::kAtOrBefore;
    case HA_READ_BEFORE_KEY:
      return Start::kBefore;
    default:
      return Fail(ErrorCode::kUnsupported, "spatial searches are not supported");
  }
}

// `key` is only used if there are bytes, so it may be MAX_KEY otherwise.
inline table::KeyImage ImageOf(const TABLE& table, uint key, const uchar* bytes,
                               key_part_map parts) {
  if (bytes == nullptr) return {};
  // HA_WHOLE_KEY has every bit set, and means the declared parts.
  if (parts == HA_WHOLE_KEY) return {bytes, table.key_info[key].user_defined_key_parts};
  return {bytes, static_cast<std::size_t>(std::countr_one(parts))};
}

inline table::KeyRange RangeOf(const TABLE& table, uint key, const key_range* low,
                               const key_range* high) {
  const auto bound = [&](const key_range* end) -> std::optional<table::KeyBound> {
    if (end == nullptr) return std::nullopt;
    return table::KeyBound{ImageOf(table, key, end->key, end->keypart_map), end->length,
                           end->flag == HA_READ_AFTER_KEY};
  };
  return {bound(low), bound(high)};
}

}  // namespace coldbase::mariadb
