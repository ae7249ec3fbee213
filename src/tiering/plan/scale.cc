#include "tiering/plan/scale.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "tiering/plan/expression.h"

namespace coldbase::tiering {
namespace {

constexpr Time kEarliest = -25'567 * kDay;  // 1900
constexpr Time kLatest = 2'567'655 * kDay;  // 9000
constexpr Time kYear1980 = 3'652 * kDay;
constexpr Time kYear2200 = 84'006 * kDay;
constexpr Time kZoneStep = 900;  // Every zone's offset from UTC is a multiple of 15 minutes.

Failure Unsupported(std::string_view why) {
  return Fail(ErrorCode::kUnsupported,
              fmt::format("{}; partition it by RANGE or LIST on a date, or give `where` in the "
                          "policy",
                          why));
}

// The leading digits of YYYYMMDDhh.
std::int64_t Digits(Time civil, std::int64_t divisor) {
  const Fields fields = FieldsOf(civil);
  return (((fields.year * 100LL + fields.month) * 100 + fields.day) * 100 + fields.hour) / divisor;
}

}  // namespace

Result<Scale> Scale::Of(const sql::Table& table, const sql::Partitioning& partitioning) {
  const std::string& method = partitioning.method;
  if (method.empty()) return Unsupported("the table is not partitioned");
  if (partitioning.subpartitioned) return Unsupported("the table has subpartitions");
  const auto not_time = [&] {
    return Unsupported(fmt::format("partitions by {} ({}) are not periods of time", method,
                                   partitioning.expression));
  };
  const auto expression = Expression::Parse(partitioning.expression);
  const sql::Column* column = expression ? table.Find(expression->column) : nullptr;
  if (column == nullptr || !(method.starts_with("RANGE") || method.starts_with("LIST")) ||
      (expression->reads_civil && expression->reads_instant) ||
      expression->reads_number != expression->is_column) {
    return not_time();
  }
  Scale scale;
  scale.column_ = column->name;
  scale.instants_ = expression->reads_instant;
  scale.value_ = expression->value;
  if (expression->is_column && column->kind == sql::Kind::kDate) {
    scale.dates_ = true;
    if (column->base_type == "date") scale.value_ = StartOfDay;
  } else if (expression->is_column) {
    if (column->kind != sql::Kind::kInteger || !scale.InferIntegerUnit(partitioning)) {
      return not_time();
    }
  } else if (column->kind != (scale.instants_ ? sql::Kind::kTimestamp : sql::Kind::kDate)) {
    return not_time();
  }
  if (!scale.IsMonotonic()) return not_time();
  return scale;
}

// An integer column does not say what it counts. It may be seconds, milliseconds or microseconds
// since 1970, or digits such as YYYYMMDD. This takes the first reading under which every partition
// bound is a round time.
Status Scale::InferIntegerUnit(const sql::Partitioning& partitioning) {
  std::vector<std::int64_t> bounds;
  for (const sql::Partition& partition : partitioning.partitions) {
    for (const std::string& text : Split(partition.description, ',')) {
      if (const auto bound = ParseInteger(text); bound > 1) bounds.push_back(*bound);
    }
  }
  const auto fits = [&](std::int64_t bound) {
    const std::optional<Time> time = FirstTime(bound);
    if (!time || *time < kYear1980 || *time > kYear2200) return false;
    if (instants_) return *time % kZoneStep == 0 && ValueAt(*time) == bound;
    return ValueAt(*time) == bound || ValueAt(*time - 1) == bound - 1;
  };
  const auto all_fit = [&] { return !bounds.empty() && std::ranges::all_of(bounds, fits); };
  instants_ = true;
  for (const std::int64_t per_second : {1, 1'000, 1'000'000}) {
    value_ = [per_second](Time time) { return time * per_second; };
    if (all_fit()) return {};
  }
  instants_ = false;
  for (const std::int64_t divisor : {1, 100, 10'000, 1'000'000}) {
    value_ = [divisor](Time time) { return Digits(time, divisor); };
    if (all_fit()) return {};
  }
  return Fail(ErrorCode::kUnsupported, "no reading fits");
}

// Tests every hour of five years, which include every kind of rollover: of the hour, day, week,
// month and year, and a leap day.
bool Scale::IsMonotonic() const {
  constexpr Time kStart = 16'436 * kDay;
  constexpr Time kEnd = kStart + 5 * 366 * kDay;
  for (Time time = kStart; time < kEnd; time += kHour) {
    if (ValueAt(time + kHour) < ValueAt(time)) return false;
  }
  return ValueAt(kEnd) > ValueAt(kStart);
}

std::optional<Time> Scale::FirstTime(std::int64_t value) const {
  if (ValueAt(kEarliest) >= value || ValueAt(kLatest) < value) return std::nullopt;
  Time low = kEarliest;
  Time high = kLatest;
  while (high - low > 1) {
    const Time middle = low + (high - low) / 2;
    (ValueAt(middle) < value ? low : high) = middle;
  }
  // A bound in the first day of 1970 is there to catch zero dates, and does not end a period.
  if (instants_ && high < kDay) return std::nullopt;
  return high;
}

std::optional<std::int64_t> Scale::Read(std::string_view text) const {
  if (!dates_) return ParseInteger(text);
  if (text.size() < 2 || text.front() != '\'') return std::nullopt;
  const Result<Time> time = ParseTime(text.substr(1, text.size() - 2));
  return time ? std::optional(*time) : std::nullopt;
}

std::string Scale::Spell(std::int64_t value) const {
  return dates_ ? sql::QuoteText(ShowTime(value)) : std::to_string(value);
}

}  // namespace coldbase::tiering
