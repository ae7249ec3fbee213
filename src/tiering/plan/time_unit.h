// The ways in which an integer column can hold a time.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "tiering/plan/calendar.h"

namespace coldbase::tiering {

// An integer that stands for a time outside this range is taken to mean something else.
inline constexpr Time kEarliestPlausibleTime = 3'652 * kDay;  // 1980
inline constexpr Time kLatestPlausibleTime = 84'006 * kDay;   // 2200

// Either a count since 1970, such as seconds, or the digits of a civil time, such as YYYYMMDD.
class TimeUnit {
 public:
  static std::span<const TimeUnit> All();
  static Result<TimeUnit> Parse(std::string_view name);
  // Returns the one unit in which nearly all of `values` are times from 1980 through `latest`.
  // Returns nullopt if there is no such unit, or more than one.
  static std::optional<TimeUnit> Explaining(std::span<const std::int64_t> values, Time latest);

  std::string_view name() const { return name_; }
  // Whether ValueAt takes an instant. Otherwise it takes a civil time.
  bool counts_instants() const { return per_second_ != 0; }
  // The value never decreases as time passes. It stays at the largest integer once it gets there.
  std::int64_t ValueAt(Time time) const;

  bool operator==(const TimeUnit&) const = default;

 private:
  constexpr TimeUnit(std::string_view name, std::int64_t per_second, std::int64_t divisor)
      : name_(name), per_second_(per_second), divisor_(divisor) {}

  bool IsTime(std::int64_t value, Time latest) const;

  std::string_view name_;
  std::int64_t per_second_;
  std::int64_t divisor_;  // For digits: takes the unused ones off the end of YYYYMMDDhhmmss.
};

}  // namespace coldbase::tiering
