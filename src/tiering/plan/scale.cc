#include "tiering/plan/scale.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace coldbase::tiering {
namespace {

constexpr Time kEarliest = -25'567 * kDay;  // 1900
constexpr Time kLatest = 2'567'655 * kDay;  // 9000
constexpr Time kZoneStep = 900;  // Every zone's offset from UTC is a multiple of 15 minutes.

Failure Unsupported(std::string_view why) {
  return Fail(ErrorCode::kUnsupported,
              fmt::format("{}; partition it by RANGE or LIST on a date, or give `where` in the "
                          "policy",
                          why));
}

// Whether the bound is a common way to write "no limit": the largest value of an integer type, a
// row of nines, or a day at the end of the year 9999.
bool MeansNoLimit(std::int64_t bound) {
  const std::string digits = std::to_string(bound);
  const bool nines = digits.size() >= 4 && digits.find_first_not_of('9') == std::string::npos;
  return nines || digits.starts_with("999912") || bound == INT32_MAX || bound == INT32_MAX + 1LL ||
         bound == UINT32_MAX || bound == UINT32_MAX + 1LL || bound == INT64_MAX;
}

}  // namespace

Result<Scale> Scale::Of(const sql::Table& table, const sql::Partitioning& partitioning,
                        std::optional<TimeUnit> unit) {
  const std::string& method = partitioning.method;
  if (method.empty()) {
    return Fail(ErrorCode::kUnsupported,
                "the table is not partitioned; give `time_column` or `where` in the policy, or "
                "partition it by RANGE or LIST on a date");
  }
  if (partitioning.subpartitioned) return Unsupported("the table has subpartitions");
  const auto not_time = [&] {
    return Unsupported(fmt::format("partitions by {} ({}) are not periods of time", method,
                                   partitioning.expression));
  };
  const auto expression = Expression::Parse(partitioning.expression);
  const sql::Column* column = expression ? table.Find(expression->column) : nullptr;
  if (column == nullptr || !(method.starts_with("RANGE") || method.starts_with("LIST")) ||
      expression->reads_civil + expression->reads_instant + expression->reads_number != 1) {
    return not_time();
  }
  Scale scale;
  scale.column_ = column->name;
  scale.instants_ = expression->reads_instant;
  scale.value_ = expression->value;
  if (expression->is_column && column->kind == sql::Kind::kDate) {
    scale.dates_ = true;
    if (column->base_type == "date") scale.value_ = StartOfDay;
  } else if (expression->reads_number) {
    if (column->kind != sql::Kind::kInteger) return not_time();
    if (!scale.ChooseUnit(*expression, partitioning, unit)) {
      const std::string name = sql::QuoteName(column->name);
      return Fail(
          ErrorCode::kUnsupported,
          unit ? fmt::format("the bounds of its partitions are not times if {} holds {}; correct "
                             "the time unit",
                             name, unit->name())
               : fmt::format("{}; if {} does hold times, say how with `time_unit` in the policy",
                             not_time().value().message, name));
    }
  } else if (column->kind != (scale.instants_ ? sql::Kind::kTimestamp : sql::Kind::kDate)) {
    return not_time();
  }
  if (!scale.IsMonotonic()) return not_time();
  return scale;
}

// An integer column does not say what it counts. This takes the first unit in which every partition
// bound is a round time. In a unit that the user gave, the bounds only have to be plausible.
bool Scale::ChooseUnit(const Expression& expression, const sql::Partitioning& partitioning,
                       std::optional<TimeUnit> given) {
  std::vector<std::int64_t> bounds;
  for (const sql::Partition& partition : partitioning.partitions) {
    for (const std::string& text : Split(partition.description, ',')) {
      if (const auto bound = ParseInteger(text); bound > 1 && !MeansNoLimit(*bound))
        bounds.push_back(*bound);
    }
  }
  const auto fits = [&](std::int64_t bound) {
    const std::optional<Time> time = FirstTime(bound);
    if (!time || *time < kEarliestPlausibleTime || *time > kLatestPlausibleTime) return false;
    if (given) return true;
    if (*time % kZoneStep != 0) return false;
    return ValueAt(*time) == bound || (!instants_ && ValueAt(*time - 1) == bound - 1);
  };
  for (const TimeUnit& unit : TimeUnit::All()) {
    if (given ? unit != *given : bounds.empty()) continue;
    unit_ = unit;
    instants_ = unit.counts_instants();
    value_ = [unit, outer = expression.value](Time time) { return outer(unit.ValueAt(time)); };
    if (std::ranges::all_of(bounds, fits)) return true;
  }
  return false;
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
  if (unit_ && MeansNoLimit(value)) return std::nullopt;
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
