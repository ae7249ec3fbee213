// Checksums of sets of rows, by which every copy is compared with its source.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "sql_client/schema.h"

namespace coldbase::tiering {

// The count and the digest of a set of rows. The digest is a sum of row hashes, so the order of
// rows does not matter, and rows can be subtracted. docs/format.md defines it.
struct Checksum {
  std::int64_t rows = 0;
  std::array<std::uint64_t, 2> digest{};

  Checksum& operator+=(const Checksum& other);
  Checksum& operator-=(const Checksum& other);
  bool operator==(const Checksum&) const = default;

  std::string DigestText() const;
  static Checksum Of(std::int64_t rows, std::string_view digest_text);
};

// A time column's value as an integer that sorts in the same order: YYYYMMDDhhmmss for a DATE or
// DATETIME, whole seconds for a TIMESTAMP, and an integer as it is. A zero date is 0.
using TimeKey = std::int64_t;
std::optional<TimeKey> TimeKeyOf(const sql::Column& column, sql::Value exact_text);
std::string TimeKeyLiteral(const sql::Column& column, TimeKey time_key);

// Accumulates the checksum of a stream of rows, and the range of their time column.
class Checksummer {
 public:
  explicit Checksummer(sql::Columns columns, std::string_view time_column = "");

  // The values must be exact text, as sql::SelectList gives. Values after those of columns() are
  // ignored.
  void Add(sql::Row row) { Add(row, Hash(row)); }
  void Add(sql::Row row, const Checksum& hash);
  // Returns the checksum of this row alone, without adding it.
  Checksum Hash(sql::Row row);

  const sql::Columns& columns() const { return columns_; }
  const Checksum& checksum() const { return checksum_; }
  // The range of the time column, not counting zero dates.
  std::optional<TimeKey> oldest() const { return oldest_; }
  std::optional<TimeKey> newest() const { return newest_; }

 private:
  sql::Columns columns_;
  std::optional<std::size_t> time_;
  std::string bytes_;
  Checksum checksum_;
  std::optional<TimeKey> oldest_;
  std::optional<TimeKey> newest_;
};

}  // namespace coldbase::tiering
