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
// Returns nullopt if the fields are not a valid date and time.
std::optional<Time> TimeOf(const Fields& fields);
Time StartOfDay(Time civil);

// Year first, as in "2017-02-01", "2017/2/1 08:30", "2017-02-01T08:30:00" or "20170201".
Result<Time> ParseTime(std::string_view text);
// Formats as "2017-02-01 08:30:00". At midnight the time of day is left out.
std::string ShowTime(Time civil);

// Returns what SQL's YEARWEEK() gives with that mode.
int YearWeek(Time civil, int mode);

enum class Unit : std::uint8_t { kHours, kDays, kMonths };

struct Span {
  std::int64_t count = 0;
  Unit unit = Unit::kDays;

  // Parses text such as "12 months", "1 Year" or "36h". The limit is 1,000 years.
  static Result<Span> Parse(std::string_view text);

  Span operator*(std::int64_t factor) const { return {count * factor, unit}; }
  // The length in seconds, taking a month to be of average length.
  Time RoughSeconds() const;
  bool operator==(const Span&) const = default;
};

// If the resulting month is too short for the day, its last day is used.
Time Add(Time civil, Span span);

// A time zone. This base class is a fixed offset from UTC, and a subclass may have clock changes.
class Zone {
 public:
  explicit Zone(Time offset = 0) : offset_(offset) {}
  Zone(const Zone&) = delete;
  Zone& operator=(const Zone&) = delete;
  virtual ~Zone() = default;

  virtual Time ToCivil(Time instant) const { return instant + offset_; }
  // If the clock shows this time twice, returns the first instant. If the clock skips it, returns
  // the instant of the skip.
  virtual Time ToInstant(Time civil) const { return civil - offset_; }

  // Adds a span to an instant. Hours are elapsed time, whereas days and months follow the wall
  // clock.
  Time Shift(Time instant, Span span) const;

 private:
  const Time offset_;
};

}  // namespace coldbase::tiering
