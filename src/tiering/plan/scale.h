// Converting between times and the values of a partitioning expression.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "sql_client/schema.h"
#include "tiering/plan/calendar.h"
#include "tiering/plan/expression.h"
#include "tiering/plan/time_unit.h"

namespace coldbase::tiering {

// Maps a time to the value that the table's partitioning expression has then. The value never
// decreases as time passes.
class Scale {
 public:
  // `unit` says what an integer column holds. Without it, the partition bounds have to show that.
  static Result<Scale> Of(const sql::Table& table, const sql::Partitioning& partitioning,
                          std::optional<TimeUnit> unit);

  const std::string& column() const { return column_; }
  // Set if the column is an integer.
  const std::optional<TimeUnit>& unit() const { return unit_; }
  // Whether the times that this class takes and returns are instants. Otherwise they are civil
  // times.
  bool counts_instants() const { return instants_; }

  std::int64_t ValueAt(Time time) const { return value_(time); }
  // Returns the first time whose value is at least `value`. Returns nullopt outside the years 1900
  // to 9000, and for a number such as 99999999, because such a bound is there to catch odd values
  // and does not end a period.
  std::optional<Time> FirstTime(std::int64_t value) const;

  // These parse and format a value as it is written in a partition's definition.
  std::optional<std::int64_t> Read(std::string_view text) const;
  std::string Spell(std::int64_t value) const;

 private:
  bool ChooseUnit(const Expression& expression, const sql::Partitioning& partitioning,
                  std::optional<TimeUnit> given);
  bool IsMonotonic() const;

  std::string column_;
  std::optional<TimeUnit> unit_;
  bool instants_ = false;
  bool dates_ = false;  // Bounds are dates in quotes, whose value is their civil time.
  std::function<std::int64_t(Time)> value_;
};

}  // namespace coldbase::tiering
