#include "tiering/plan/calendar.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <vector>

#include "base/text.h"

namespace coldbase::tiering {
namespace {

namespace chrono = std::chrono;

constexpr Time kAverageMonth = chrono::seconds(chrono::months(1)).count();
constexpr Time kMaxSpan = 12'000 * kAverageMonth;

chrono::sys_days DayOf(Time civil) {
  return chrono::floor<chrono::days>(chrono::sys_seconds(chrono::seconds(civil)));
}

Time StartOf(chrono::sys_days day) { return day.time_since_epoch().count() * kDay; }

// Splits a date and time into its numbers. A run of eight or more digits, as in 20170201, is split
// into fields too.
std::optional<std::vector<std::string_view>> Numbers(std::string_view text) {
  std::vector<std::string_view> numbers;
  while (true) {
    std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
    text.remove_prefix(digits.size());
    if (numbers.empty() && digits.size() >= 8 && digits.size() % 2 == 0) {
      for (std::size_t width = 4; digits.size() > 2; width = 2) {
        numbers.push_back(digits.substr(0, width));
        digits.remove_prefix(width);
      }
    }
    numbers.push_back(digits);
    const bool zero_fraction = text.starts_with('.') && text.find_first_not_of(".0") == text.npos;
    if (text.empty() || (numbers.size() == 6 && zero_fraction)) return numbers;
    const std::string_view separators = numbers.size() < 3    ? "-/."
                                        : numbers.size() == 3 ? " Tt"
                                                              : ":";
    if (!Contains(separators, text.substr(0, 1))) return std::nullopt;
    text.remove_prefix(1);
  }
}

}  // namespace

Time StartOfDay(Time civil) { return StartOf(DayOf(civil)); }

Fields FieldsOf(Time civil) {
  const chrono::year_month_day date(DayOf(civil));
  const int seconds = civil - StartOfDay(civil);
  return {int{date.year()},
          static_cast<int>(unsigned{date.month()}),
          static_cast<int>(unsigned{date.day()}),
          seconds / 3600,
          seconds / 60 % 60,
          seconds % 60};
}

std::optional<Time> TimeOf(const Fields& fields) {
  const auto within = [](int value, int min, int max) { return value >= min && value <= max; };
  const auto date = chrono::year(fields.year) / fields.month / fields.day;
  if (!within(fields.year, 0, 9999) || !within(fields.month, 1, 12) || !within(fields.day, 1, 31) ||
      !date.ok() || !within(fields.hour, 0, 23) || !within(fields.minute, 0, 59) ||
      !within(fields.second, 0, 59)) {
    return std::nullopt;
  }
  return StartOf(date) + fields.hour * kHour + fields.minute * 60 + fields.second;
}

Result<Time> ParseTime(std::string_view text) {
  const auto numbers = Numbers(Trim(text));
  if (numbers && numbers->size() >= 3 && numbers->size() <= 6 && numbers->front().size() == 4) {
    std::array<int, 6> values{};
    std::ranges::transform(*numbers, values.begin(), [](std::string_view digits) {
      return digits.size() > 4 ? -1 : static_cast<int>(ParseInteger(digits).value_or(-1));
    });
    const auto time = TimeOf({values[0], values[1], values[2], values[3], values[4], values[5]});
    if (time) return *time;
  }
  return Fail(ErrorCode::kInvalidArgument,
              fmt::format("\"{}\" is not a time; write it as 2017-02-01 or 2017-02-01 08:30:00, in "
                          "the server's time zone",
                          text));
}

std::string ShowTime(Time civil) {
  const Fields fields = FieldsOf(civil);
  std::string text = fmt::format("{:04}-{:02}-{:02}", fields.year, fields.month, fields.day);
  if (civil == StartOfDay(civil)) return text;
  return text + fmt::format(" {:02}:{:02}:{:02}", fields.hour, fields.minute, fields.second);
}

int YearWeek(Time civil, int mode) {
  const bool from_monday = (mode & 1) != 0;
  const bool by_first_day = from_monday == ((mode & 4) != 0);
  const chrono::sys_days day = DayOf(civil);
  // A week can span New Year. Depending on the mode, it belongs to the year of its first day or to
  // the year of its fourth day.
  const chrono::sys_days deciding =
      day - (chrono::weekday(day) - (from_monday ? chrono::Monday : chrono::Sunday)) +
      chrono::days(by_first_day ? 0 : 3);
  const chrono::year year = chrono::year_month_day(deciding).year();
  return int{year} * 100 + (deciding - chrono::sys_days(year / 1 / 1)).count() / 7 + 1;
}

Result<Span> Span::Parse(std::string_view text) {
  static constexpr auto kUnits = std::to_array<std::pair<std::string_view, Span>>({
      {"h", {1, Unit::kHours}},
      {"hour", {1, Unit::kHours}},
      {"d", {1, Unit::kDays}},
      {"day", {1, Unit::kDays}},
      {"w", {7, Unit::kDays}},
      {"week", {7, Unit::kDays}},
      {"month", {1, Unit::kMonths}},
      {"quarter", {3, Unit::kMonths}},
      {"y", {12, Unit::kMonths}},
      {"year", {12, Unit::kMonths}},
  });
  const std::string_view whole = Trim(text);
  const std::string_view digits = whole.substr(0, whole.find_first_not_of("0123456789"));
  std::string unit = Lower(Trim(whole.substr(digits.size())));
  if (unit.starts_with("\u00A0")) unit.erase(0, 2);  // A no-break space, as from a web page.
  if (unit.size() > 3 && unit.ends_with('s')) unit.pop_back();
  const auto count = ParseInteger(digits);
  for (const auto& [name, one] : kUnits) {
    if (!count || name != unit) continue;
    if (*count <= kMaxSpan / one.RoughSeconds()) return one * *count;
    return Fail(ErrorCode::kInvalidArgument,
                fmt::format("\"{}\" is longer than the limit of 1000 years", text));
  }
  return Fail(ErrorCode::kInvalidArgument,
              fmt::format("\"{}\" is not a span of time; write a whole number and hours, days, "
                          "weeks, months, quarters or years",
                          text));
}

Time Span::RoughSeconds() const {
  return count * (unit == Unit::kHours ? kHour : unit == Unit::kDays ? kDay : kAverageMonth);
}

Time Add(Time civil, Span span) {
  if (span.unit != Unit::kMonths) return civil + span.RoughSeconds();
  chrono::year_month_day date = chrono::year_month_day(DayOf(civil)) + chrono::months(span.count);
  if (!date.ok()) date = date.year() / date.month() / chrono::last;
  return StartOf(date) + (civil - StartOfDay(civil));
}

Time Zone::Shift(Time instant, Span span) const {
  return span.unit == Unit::kHours ? Add(instant, span) : ToInstant(Add(ToCivil(instant), span));
}

}  // namespace coldbase::tiering
