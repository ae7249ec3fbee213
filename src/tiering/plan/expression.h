#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "tiering/plan/calendar.h"

namespace coldbase::tiering {

// A partitioning expression over one column, as a server prints it: integers and date functions,
// joined by +, -, * and DIV.
struct Expression {
  static std::optional<Expression> Parse(std::string_view text);

  std::string column;
  // Of a time, or of the column's own number if it is under no function.
  std::function<std::int64_t(Time)> value;
  bool reads_civil = false;    // YEAR() and the like.
  bool reads_instant = false;  // UNIX_TIMESTAMP().
  bool reads_number = false;   // The column as it is.
  bool is_column = false;      // And nothing else.
};

}  // namespace coldbase::tiering
