// Parsing and evaluating the expression of PARTITION BY.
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
  // Evaluates the expression. If a function is applied to the column, the argument is the column's
  // time, as a civil time or an instant according to the flags below. Otherwise the argument is the
  // column's integer value.
  std::function<std::int64_t(Time)> value;
  bool reads_civil = false;    // It uses YEAR() or a similar function.
  bool reads_instant = false;  // It uses UNIX_TIMESTAMP().
  bool reads_number = false;   // It uses the column outside any function.
  bool is_column = false;      // It is the bare column and nothing else.
};

}  // namespace coldbase::tiering
