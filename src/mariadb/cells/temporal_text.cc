#include "mariadb/cells/temporal_text.h"

#include <chrono>

#include "base/text.h"

namespace coldbase::mariadb {
namespace {

constexpr uint kFractionDigits = 6;

void AppendDigits(std::string& out, std::uint64_t number, std::size_t digits) {
  out.resize(out.size() + digits);
  for (auto digit = out.rbegin(); digits-- > 0; number /= 10)
    *digit++ = static_cast<char>('0' + number % 10);
}

// After one failure, `ok` stays false.
struct TemporalReader {
  std::string_view rest;
  bool ok = true;

  bool Skip(char letter) {
    if (!rest.starts_with(letter)) return false;
    rest.remove_prefix(1);
    return true;
  }

  uint Number(char before, std::size_t least_digits, std::size_t most_digits, uint greatest) {
    ok = ok && (before == '\0' || Skip(before));
    uint number = 0;
    std::size_t digits = 0;
    for (; digits < most_digits && digits < rest.size() && IsDigit(rest[digits]); ++digits)
      number = 10 * number + (rest[digits] - '0');
    rest.remove_prefix(digits);
    ok = ok && digits >= least_digits && number <= greatest;
    return number;
  }

  ulong Fraction(uint kept_digits) {
    if (!Skip('.')) return 0;
    ok = ok && !rest.empty();
    ulong microseconds = 0;
    for (uint place = 0; place < kFractionDigits || !rest.empty(); ++place) {
      const uint digit = rest.empty() ? 0 : Number('\0', 1, 1, place < kept_digits ? 9 : 0);
      if (!ok) break;
      if (place < kFractionDigits) microseconds = 10 * microseconds + digit;
    }
    return microseconds;
  }
};

}  // namespace

void AppendTemporal(std::string& out, const MYSQL_TIME& time, uint digits) {
  if (time.time_type != MYSQL_TIMESTAMP_TIME) {
    AppendDigits(out, time.year, 4);
    AppendDigits(out += '-', time.month, 2);
    AppendDigits(out += '-', time.day, 2);
    if (time.time_type == MYSQL_TIMESTAMP_DATE) return;
    out += ' ';
  }
  if (time.neg != 0) out += '-';
  AppendDigits(out, time.hour, time.hour > 99 ? 3 : 2);
  AppendDigits(out += ':', time.minute, 2);
  AppendDigits(out += ':', time.second, 2);
  if (digits > 0)
    AppendDigits(out += '.', time.second_part / log_10_int[kFractionDigits - digits], digits);
}

std::optional<MYSQL_TIME> ParseTemporal(std::string_view text, enum_mysql_timestamp_type type,
                                        uint digits) {
  TemporalReader reader{text};
  MYSQL_TIME time{};
  time.time_type = type;
  if (type == MYSQL_TIMESTAMP_TIME) {
    time.neg = reader.Skip('-') ? 1 : 0;
  } else {
    time.year = reader.Number('\0', 4, 4, 9999);
    time.month = reader.Number('-', 2, 2, 12);
    time.day = reader.Number('-', 2, 2, 31);
  }
  if (type == MYSQL_TIMESTAMP_TIME || (type == MYSQL_TIMESTAMP_DATETIME && reader.Skip(' '))) {
    time.hour = reader.Number('\0', 1, 3, type == MYSQL_TIMESTAMP_TIME ? TIME_MAX_HOUR : 23);
    time.minute = reader.Number(':', 2, 2, 59);
    time.second = reader.Number(':', 2, 2, 59);
    time.second_part = reader.Fraction(digits);
  }
  if (!reader.ok || !reader.rest.empty()) return std::nullopt;
  return time;
}

std::optional<std::int64_t> ToEpoch(const MYSQL_TIME& time) {
  const std::int64_t of_day =
      ((time.hour * 60LL + time.minute) * 60 + time.second) * 1'000'000 + time.second_part;
  if (time.year == 0 && time.month == 0 && time.day == 0 && of_day == 0) return 0;
  const auto date = std::chrono::year(static_cast<int>(time.year)) /
                    std::chrono::month(time.month) / std::chrono::day(time.day);
  if (!date.ok()) return std::nullopt;
  const std::int64_t since =
      std::chrono::microseconds(std::chrono::sys_days(date).time_since_epoch()).count() + of_day;
  return since > 0 ? std::optional(since) : std::nullopt;
}

MYSQL_TIME FromEpoch(std::int64_t microseconds) {
  MYSQL_TIME time{};
  time.time_type = MYSQL_TIMESTAMP_DATETIME;
  if (microseconds == 0) return time;
  const std::chrono::microseconds since(microseconds);
  const auto days = std::chrono::floor<std::chrono::days>(since);
  const std::chrono::year_month_day date{std::chrono::sys_days(days)};
  const std::chrono::hh_mm_ss clock(since - days);
  time.year = static_cast<int>(date.year());
  time.month = static_cast<unsigned>(date.month());
  time.day = static_cast<unsigned>(date.day());
  time.hour = clock.hours().count();
  time.minute = clock.minutes().count();
  time.second = clock.seconds().count();
  time.second_part = clock.subseconds().count();
  return time;
}

}  // namespace coldbase::mariadb
