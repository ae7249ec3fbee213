// Converting between times and the values of a partitioning expression.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "sql_client/schema.h"
#include "tiering/plan/calendar.h"

namespace coldbase::tiering {

// Maps a time to the value that the table's partitioning expression has then. The value never
// decreases as time passes.
class Scale {
 public:
  static Result<Scale> Of(const sql::Table& table, const sql::Partitioning& partitioning);

  const std::string& column() const { return column_; }
  // Whether the times that this class takes and returns are instants. Otherwise they are civil
  // times.
  bool counts_instants() const { return instants_; }

  std::int64_t ValueAt(Time time) const { return value_(time); }
  // Returns the first time whose value is at least `value`. Returns nullopt outside the years 1900
  // to 9000, because such a bound is there to catch odd values and does not end a period.
  std::optional<Time> FirstTime(std::int64_t value) const;

  // These parse and format a value as it is written in a partition's definition.
  std::optional<std::int64_t> Read(std::string_view text) const;
  std::string Spell(std::int64_t value) const;

 private:
  Status InferIntegerUnit(const sql::Partitioning& partitioning);
  bool IsMonotonic() const;

  std::string column_;
  bool instants_ = false;
  bool dates_ = false;  // Bounds are dates in quotes, whose value is their civil time.
  std::function<std::int64_t(Time)> value_;
};

}  // namespace coldbase::tiering
