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

  // Every pattern that gives `name` for this time, those that explain the most first. At most 64.
  static std::vector<NamePattern> Explaining(std::string_view name, Time civil);

  std::string Spell(Time civil) const;
  // Whether no two periods of this length get one name.
  bool TellsApart(Span period) const;

  // The length of a period. Nullopt unless the fields are %Y or %y, and then as many of %m, %d and
  // %H as go with it, each once.
  std::optional<Span> Period() const;
  // The start of the period with this name. Needs Period().
  std::optional<Time> Match(std::string_view name) const;

 private:
  std::string Codes() const;

  std::string pattern_;
};

}  // namespace coldbase::tiering
