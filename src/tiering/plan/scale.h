#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "sql_client/schema.h"
#include "tiering/plan/calendar.h"

namespace coldbase::tiering {

// How a table's partition bounds stand for times. The value never falls as time passes.
class Scale {
 public:
  static Result<Scale> Of(const sql::Table& table, const sql::Partitioning& partitioning);

  const std::string& column() const { return column_; }
  // Whether its times are instants. Otherwise they are civil.
  bool counts_instants() const { return instants_; }

  std::int64_t ValueAt(Time time) const { return value_(time); }
  // The first time with at least this value. Nullopt outside the years 1900 to 9000, where a bound
  // is there to catch odd values.
  std::optional<Time> FirstTime(std::int64_t value) const;

  // A value as a partition's definition has it.
  std::optional<std::int64_t> Read(std::string_view text) const;
  std::string Spell(std::int64_t value) const;

 private:
  Status ChooseForNumbers(const sql::Partitioning& partitioning);
  bool Rises() const;

  std::string column_;
  bool instants_ = false;
  bool dates_ = false;  // Bounds are dates in quotes, whose value is their civil time.
  std::function<std::int64_t(Time)> value_;
};

}  // namespace coldbase::tiering
