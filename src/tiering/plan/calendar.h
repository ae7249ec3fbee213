// Dates, times and spans of time.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace coldbase::tiering {

// Seconds since the start of 1970. A civil time counts what a wall clock shows, with no zone; an
// instant counts UTC.
using Time = std::int64_t;

inline constexpr Time kHour = 3600;
inline constexpr Time kDay = 24 * kHour;

struct Fields {
  int year = 1970;
  int month = 1;
  int day = 1;
  int hour = 0;
  int minute = 0;
  int second = 0;
};

Fields FieldsOf(Time civil);
// Nullopt if there is no such time.
std::optional<Time> TimeOf(const Fields& fields);
Time StartOfDay(Time civil);

// Year first, as in "2017-02-01", "2017/2/1 08:30", "2017-02-01T08:30:00" or "20170201".
Result<Time> ParseTime(std::string_view text);
// As "2017-02-01 08:30:00", and without the time of day at midnight.
std::string ShowTime(Time civil);

// As YEARWEEK() with that mode.
int YearWeek(Time civil, int mode);

enum class Unit : std::uint8_t { kHours, kDays, kMonths };

struct Span {
  std::int64_t count = 0;
  Unit unit = Unit::kDays;

  // As "12 months", "1 Year" or "36h". At most 1,000 years.
  static Result<Span> Parse(std::string_view text);

  Span operator*(std::int64_t factor) const { return {count * factor, unit}; }
  // With months of average length.
  Time RoughSeconds() const;
  bool operator==(const Span&) const = default;
};

// A day that the month does not have becomes its last.
Time Add(Time civil, Span span);

// A time zone. This one is UTC, or a fixed offset from it.
class Zone {
 public:
  explicit Zone(Time offset = 0) : offset_(offset) {}
  Zone(const Zone&) = delete;
  Zone& operator=(const Zone&) = delete;
  virtual ~Zone() = default;

  virtual Time ToCivil(Time instant) const { return instant + offset_; }
  // The first of two; and for a time that the clock skips, the moment that it does.
  virtual Time ToInstant(Time civil) const { return civil - offset_; }

  // Hours are elapsed time, and days and months are the calendar's.
  Time Shift(Time instant, Span span) const;

 private:
  const Time offset_;
};

}  // namespace coldbase::tiering
