// Choosing the names of new partitions.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>

#include "tiering/plan/name_pattern.h"

namespace coldbase::tiering {

// Names new partitions in the style of a table's latest partitions: after the start or the end of
// their period, or with a running number.
class PartitionNamer {
 public:
  struct Example {
    std::string name;
    Time start = 0;  // `start` and `end` are civil times.
    Time end = 0;
  };

  // The examples are in order of time.
  PartitionNamer(std::span<const Example> examples, Span period);

  // The number of examples whose names the chosen pattern reproduces.
  int explained() const { return explained_; }

  // Returns a name that is not in `taken`, and adds it there. `taken` holds names in lower case.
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
