#include "tiering/plan/time_unit.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace coldbase::tiering {
namespace {

// A column may hold a few values that are no times, such as a marker for "never".
constexpr std::size_t kMinPercentOfTimes = 90;

}  // namespace

std::span<const TimeUnit> TimeUnit::All() {
  static constexpr std::array kAll{TimeUnit("seconds", 1, 0),
                                   TimeUnit("milliseconds", 1'000, 0),
                                   TimeUnit("microseconds", 1'000'000, 0),
                                   TimeUnit("nanoseconds", 1'000'000'000, 0),
                                   TimeUnit("YYYYMMDDhhmmss", 0, 1),
                                   TimeUnit("YYYYMMDDhh", 0, 10'000),
                                   TimeUnit("YYYYMMDD", 0, 1'000'000),
                                   TimeUnit("YYYYMM", 0, 100'000'000),
                                   TimeUnit("YYYY", 0, 10'000'000'000)};
  return kAll;
}

Result<TimeUnit> TimeUnit::Parse(std::string_view name) {
  for (const TimeUnit& unit : All()) {
    if (SameIgnoringCase(unit.name(), name)) return unit;
  }
  return Fail(ErrorCode::kInvalidArgument, fmt::format("\"{}\" is not a time unit; write one of {}",
                                                       name, Join(All(), ", ", &TimeUnit::name)));
}

std::optional<TimeUnit> TimeUnit::Explaining(std::span<const std::int64_t> values, Time latest) {
  std::optional<TimeUnit> found;
  for (const TimeUnit& unit : All()) {
    const std::size_t times = std::ranges::count_if(
        values, [&](std::int64_t value) { return unit.IsTime(value, latest); });
    if (times == 0 || times * 100 < values.size() * kMinPercentOfTimes) continue;
    if (found) return std::nullopt;
    found = unit;
  }
  return found;
}

std::int64_t TimeUnit::ValueAt(Time time) const {
  if (counts_instants())
    return std::clamp(time, INT64_MIN / per_second_, INT64_MAX / per_second_) * per_second_;
  const Fields fields = FieldsOf(time);
  std::int64_t digits = fields.year;
  for (const int field : {fields.month, fields.day, fields.hour, fields.minute, fields.second})
    digits = digits * 100 + field;
  return digits / divisor_;
}

bool TimeUnit::IsTime(std::int64_t value, Time latest) const {
  if (value < ValueAt(kEarliestPlausibleTime) || value > ValueAt(latest)) return false;
  if (counts_instants()) return true;
  // A year or a month is completed to its first day.
  constexpr std::size_t kDateDigits = 8;
  std::string digits = std::to_string(value);
  while (digits.size() < kDateDigits) digits += "01";
  return ParseTime(digits).has_value();
}

}  // namespace coldbase::tiering
