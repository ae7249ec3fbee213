// Names of tables and partitions that contain a date.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tiering/plan/calendar.h"

namespace coldbase::tiering {

// A name with a date in it, written as for strftime: %Y %y %m %d %H %M %S %b %B %G %V and %%. Also
// %c for the month without a leading zero, %q for the quarter, %L and %U for %b in lower and upper
// case, and %X and %W for the year and number of a week that starts on Sunday.
class NamePattern {
 public:
  explicit NamePattern(std::string pattern) : pattern_(std::move(pattern)) {}

  // Returns up to 64 patterns that give `name` for this time. Patterns that read more of the name
  // as date fields come first.
  static std::vector<NamePattern> Explaining(std::string_view name, Time civil);

  std::string Format(Time civil) const;
  // Whether all periods of this length get different names.
  bool TellsApart(Span period) const;

  // Returns the length of the period that one name stands for. Returns nullopt unless the fields
  // are a year (%Y or %y), optionally with %m, with %m and %d, or with %m, %d and %H, each once.
  std::optional<Span> Period() const;
  // Returns the start of the period with this name, or nullopt if the name does not match. Period()
  // must have a value.
  std::optional<Time> Match(std::string_view name) const;

 private:
  std::string Codes() const;

  std::string pattern_;
};

}  // namespace coldbase::tiering
