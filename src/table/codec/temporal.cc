#include "table/codec/temporal.h"

#include <algorithm>
#include <array>
#include <chrono>

#include "base/text.h"

namespace coldbase::table {
namespace {

constexpr std::uint32_t kFractionDigits = 6;
constexpr std::uint32_t kMicroseconds = 1'000'000;
constexpr std::uint32_t kMaxTimeHours = 838;
constexpr std::array<std::uint32_t, kFractionDigits + 1> kPowersOfTen{
    1, 10, 100, 1'000, 10'000, 100'000, 1'000'000};

// The stored value of the zero TIME or DATETIME, without its fraction.
std::uint64_t ZeroOf(SqlType type) {
  return std::uint64_t{1} << (type == SqlType::kTime ? 23 : 39);
}

// Removes the lowest bits from the number, and returns them.
std::uint32_t TakeBits(std::uint64_t& number, std::uint32_t bits) {
  const auto taken = static_cast<std::uint32_t>(number & ((std::uint64_t{1} << bits) - 1));
  number >>= bits;
  return taken;
}

void AppendDigits(std::string& out, std::uint64_t number, std::size_t digits) {
  out.resize(out.size() + digits);
  for (auto digit = out.rbegin(); digits-- > 0; number /= 10)
    *digit++ = static_cast<char>('0' + number % 10);
}

// Parses the text of a date or a time from left to right. After one failure, `ok` stays false.
struct TemporalReader {
  std::string_view rest;
  bool ok = true;

  bool Skip(char letter) {
    if (!rest.starts_with(letter)) return false;
    rest.remove_prefix(1);
    return true;
  }

  std::uint32_t Number(char before, std::size_t min_digits, std::size_t max_digits,
                       std::uint32_t greatest) {
    ok = ok && (before == '\0' || Skip(before));
    std::uint32_t number = 0;
    std::size_t digits = 0;
    for (; digits < max_digits && digits < rest.size() && IsDigit(rest[digits]); ++digits)
      number = 10 * number + (rest[digits] - '0');
    rest.remove_prefix(digits);
    ok = ok && digits >= min_digits && number <= greatest;
    return number;
  }

  std::uint32_t Fraction(std::uint32_t kept_digits) {
    if (!Skip('.')) return 0;
    ok = ok && !rest.empty();
    std::uint32_t microseconds = 0;
    for (std::uint32_t place = 0; place < kFractionDigits || !rest.empty(); ++place) {
      const std::uint32_t digit =
          rest.empty() ? 0 : Number('\0', 1, 1, place < kept_digits ? 9 : 0);
      if (!ok) break;
      if (place < kFractionDigits) microseconds = 10 * microseconds + digit;
    }
    return microseconds;
  }
};

}  // namespace

TemporalFormat::TemporalFormat(const Column& column)
    : type_(column.type),
      digits_(std::min(column.scale, kFractionDigits)),
      fraction_bits_(8 * ((digits_ + 1) / 2)),
      fraction_unit_(kPowersOfTen.at(kFractionDigits - fraction_bits_ / 4)) {}

// A DATE is the year, then 4 bits of month and 5 of day. The other types end in their fraction of a
// second. Before it, a TIMESTAMP has its seconds since 1970. A TIME has 10 bits of hour, 6 of
// minute and 6 of second, as a signed number with an offset. A DATETIME has the year times 13 plus
// the month, then 5 bits of day, 5 of hour, 6 of minute and 6 of second, also with an offset.
CivilTime TemporalFormat::Unpack(std::uint64_t stored) const {
  CivilTime time;
  if (type_ == SqlType::kDate) {
    time.day = TakeBits(stored, 5);
    time.month = TakeBits(stored, 4);
    time.year = stored;
    return time;
  }
  if (type_ != SqlType::kTimestamp) {
    const std::uint64_t zero = ZeroOf(type_) << fraction_bits_;
    time.negative = stored < zero;
    stored = time.negative ? zero - stored : stored - zero;
  }
  time.microsecond = TakeBits(stored, fraction_bits_) * fraction_unit_;
  if (type_ == SqlType::kTimestamp)
    return FromEpoch(static_cast<std::int64_t>(stored * kMicroseconds + time.microsecond));
  time.second = TakeBits(stored, 6);
  time.minute = TakeBits(stored, 6);
  time.hour = TakeBits(stored, type_ == SqlType::kTime ? 10 : 5);
  time.day = TakeBits(stored, 5);
  time.month = stored % 13;
  time.year = stored / 13;
  return time;
}

std::optional<std::uint64_t> TemporalFormat::Pack(const CivilTime& time,
                                                  std::uint32_t last_timestamp_s) const {
  if (type_ == SqlType::kDate) return time.year << 9 | time.month << 5 | time.day;
  CivilTime kept = time;
  kept.microsecond -= kept.microsecond % kPowersOfTen.at(kFractionDigits - digits_);
  const std::uint64_t fraction = kept.microsecond / fraction_unit_;
  if (type_ == SqlType::kTimestamp) {
    const std::optional<std::int64_t> since = ToEpoch(kept);
    if (!since || *since / kMicroseconds > last_timestamp_s) return std::nullopt;
    return static_cast<std::uint64_t>(*since / kMicroseconds) << fraction_bits_ | fraction;
  }
  const std::uint64_t date = (time.year * std::uint64_t{13} + time.month) << 5 | time.day;
  const std::uint64_t seconds = date << 17 | time.hour << 12 | time.minute << 6 | time.second;
  const std::uint64_t magnitude = seconds << fraction_bits_ | fraction;
  const std::uint64_t zero = ZeroOf(type_) << fraction_bits_;
  return time.negative ? zero - magnitude : zero + magnitude;
}

void TemporalFormat::AppendText(std::string& out, const CivilTime& time) const {
  if (type_ != SqlType::kTime) {
    AppendDigits(out, time.year, 4);
    AppendDigits(out += '-', time.month, 2);
    AppendDigits(out += '-', time.day, 2);
    if (type_ == SqlType::kDate) return;
    out += ' ';
  }
  if (time.negative) out += '-';
  AppendDigits(out, time.hour, time.hour > 99 ? 3 : 2);
  AppendDigits(out += ':', time.minute, 2);
  AppendDigits(out += ':', time.second, 2);
  if (digits_ > 0) {
    AppendDigits(out += '.', time.microsecond / kPowersOfTen.at(kFractionDigits - digits_),
                 digits_);
  }
}

std::optional<CivilTime> TemporalFormat::Parse(std::string_view text) const {
  TemporalReader reader{text};
  CivilTime time;
  const bool duration = type_ == SqlType::kTime;
  if (duration) {
    time.negative = reader.Skip('-');
  } else {
    time.year = reader.Number('\0', 4, 4, 9999);
    time.month = reader.Number('-', 2, 2, 12);
    time.day = reader.Number('-', 2, 2, 31);
  }
  if (duration || (type_ != SqlType::kDate && reader.Skip(' '))) {
    time.hour = reader.Number('\0', 1, 3, duration ? kMaxTimeHours : 23);
    time.minute = reader.Number(':', 2, 2, 59);
    time.second = reader.Number(':', 2, 2, 59);
    time.microsecond = reader.Fraction(digits_);
  }
  if (!reader.ok || !reader.rest.empty()) return std::nullopt;
  return time;
}

std::optional<std::int64_t> ToEpoch(const CivilTime& time) {
  const std::int64_t of_day =
      ((time.hour * 60LL + time.minute) * 60 + time.second) * 1'000'000 + time.microsecond;
  if (time.year == 0 && time.month == 0 && time.day == 0 && of_day == 0) return 0;
  const auto date = std::chrono::year(static_cast<int>(time.year)) /
                    std::chrono::month(time.month) / std::chrono::day(time.day);
  if (!date.ok()) return std::nullopt;
  const std::int64_t since =
      std::chrono::microseconds(std::chrono::sys_days(date).time_since_epoch()).count() + of_day;
  return since > 0 ? std::optional(since) : std::nullopt;
}

CivilTime FromEpoch(std::int64_t microseconds) {
  CivilTime time{};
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
  time.microsecond = clock.subseconds().count();
  return time;
}

}  // namespace coldbase::table
