#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "sql_client/schema.h"

namespace coldbase::tiering {

// A count and a digest of rows, whatever their order. docs/format.md defines the digest.
struct Tally {
  std::int64_t rows = 0;
  std::array<std::uint64_t, 2> digest{};

  Tally& operator+=(const Tally& other);
  Tally& operator-=(const Tally& other);
  bool operator==(const Tally&) const = default;

  std::string DigestText() const;
  static Tally Of(std::int64_t rows, std::string_view digest_text);
};

// A time column's value as a number that sorts alike: YYYYMMDDhhmmss for a date, whole seconds for
// a TIMESTAMP, and an integer as it is. A zero date is 0.
using Stamp = std::int64_t;
std::optional<Stamp> StampOf(const sql::Column& column, sql::Value exact_text);
std::string StampLiteral(const sql::Column& column, Stamp stamp);

// The rows of a copy, as they go by.
class Counter {
 public:
  explicit Counter(sql::Columns columns, std::string_view time_column = "");

  // Of exact text. More values may follow those of the columns.
  void Add(sql::Row row) { Add(row, Hash(row)); }
  void Add(sql::Row row, const Tally& hash);
  Tally Hash(sql::Row row);

  const sql::Columns& columns() const { return columns_; }
  const Tally& tally() const { return tally_; }
  // Leaving out zero dates.
  std::optional<Stamp> oldest() const { return oldest_; }
  std::optional<Stamp> newest() const { return newest_; }

 private:
  sql::Columns columns_;
  std::optional<std::size_t> time_;
  std::string bytes_;
  Tally tally_;
  std::optional<Stamp> oldest_;
  std::optional<Stamp> newest_;
};

}  // namespace coldbase::tiering
