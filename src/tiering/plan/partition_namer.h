#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>

#include "tiering/plan/name_pattern.h"

namespace coldbase::tiering {

// Names new partitions as a table's latest ones are named: after the start or the end of their
// period, or by counting.
class PartitionNamer {
 public:
  struct Example {
    std::string name;
    Time start = 0;  // Both civil.
    Time end = 0;
  };

  // The examples are in order of time.
  PartitionNamer(std::span<const Example> examples, Span period);

  // How many of the examples have the date in their name as it would be put there.
  int explained() const { return explained_; }

  // Takes a name that is not in `taken`, which holds names in lower case, and adds it there.
  std::string Next(Time start, Time end, std::set<std::string>& taken);

 private:
  enum class Moment : std::uint8_t { kStart, kEnd, kLastSecond };
  static Time At(Moment moment, Time start, Time end);

  NamePattern pattern_;
  Moment moment_ = Moment::kStart;
  int explained_ = 0;
  std::optional<std::int64_t> counter_;
  std::string counter_prefix_;
  std::size_t counter_width_ = 0;
};

}  // namespace coldbase::tiering
