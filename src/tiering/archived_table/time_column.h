// The column that gives a row's age, and SQL conditions on it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tiering/archived_table/archived_table.h"
#include "tiering/plan/time_unit.h"

namespace coldbase::tiering {

// The conditions must run in the server's time zone. `servers` must outlive the object.
class TimeColumn {
 public:
  // An integer column's unit is the one that the user gave, or else the one that the table's
  // partition bounds or its values show. Fails if the column does not seem to hold such times.
  // `moved_value` is a value that the column had, for when the table is empty.
  static Result<TimeColumn> Of(Servers& servers, const sql::Table& table, const std::string& name,
                               std::optional<std::int64_t> moved_value = std::nullopt);
  static Result<TimeColumn> Of(ArchivedTable& archived, const std::string& name);

  const std::string& name() const { return column_.name; }
  // The value that the column has at this civil time.
  TimeKey KeyAt(Time civil) const;
  std::string LiteralAt(Time civil) const { return TimeKeyLiteral(column_, KeyAt(civil)); }

  std::string OlderThan(Span age) const;
  // The rows from before `cutoff`. It spares the values that do not give a real age: a zero date,
  // and an integer so small that it must be in another unit than the column has today.
  std::string ExpiredAt(Time cutoff) const;

 private:
  TimeColumn(Servers& servers, sql::Column column, std::optional<TimeUnit> unit)
      : servers_(&servers), column_(std::move(column)), unit_(unit) {}

  Servers* servers_;
  sql::Column column_;
  std::optional<TimeUnit> unit_;  // Set for an integer column.
};

}  // namespace coldbase::tiering
