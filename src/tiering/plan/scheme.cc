#include "tiering/plan/scheme.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace coldbase::tiering {
namespace {

constexpr std::size_t kMaxPartitions = 8192;  // The server's limit.
constexpr std::size_t kMaxListValues = 1000;
constexpr std::size_t kMaxNameExamples = 8;
constexpr std::int64_t kMaxMonths = 120;
constexpr std::int64_t kMaxDays = 366;

std::optional<Span> Between(Time start, Time end) {
  const Fields first = FieldsOf(start);
  const Fields last = FieldsOf(end);
  const Span months{(last.year - first.year) * 12 + last.month - first.month, Unit::kMonths};
  if (months.count > 0 && months.count <= kMaxMonths && Add(start, months) == end) return months;
  const Time seconds = end - start;
  if (seconds <= 0 || seconds % kHour != 0 || seconds > kMaxDays * kDay) return std::nullopt;
  if (seconds < kDay) return Span{seconds / kHour, Unit::kHours};
  // Periods that end on the last day of each month are not a fixed number of days. Repeating the
  // last length would drift, so no length is inferred.
  const bool month_ends = FieldsOf(start + kDay).day == 1 && FieldsOf(end + kDay).day == 1;
  if (seconds % kDay != 0 || month_ends) return std::nullopt;
  return Span{seconds / kDay, Unit::kDays};
}

Time StartOfPeriod(Time civil, Span length) {
  const Fields fields = FieldsOf(civil);
  if (length.unit == Unit::kHours)
    return StartOfDay(civil) + fields.hour / length.count * length.count * kHour;
  if (length.unit == Unit::kDays) return StartOfDay(civil);
  const int month = (fields.month - 1) / length.count * length.count + 1;
  return TimeOf({fields.year, month}).value_or(civil);
}

std::optional<Span> LengthByName(std::string name, Time end) {
  std::erase_if(name, std::not_fn(IsDigit));
  for (const char* digits : {"%Y", "%Y%m", "%Y%m%d", "%Y%m%d%H"}) {
    const NamePattern pattern(digits);
    const std::optional<Time> start = pattern.Match(name);
    if (start && Add(*start, *pattern.Period()) == end) return pattern.Period();
  }
  return std::nullopt;
}

}  // namespace

Scheme::Scheme(Scale scale, bool list, const Zone& server_zone)
    : scale_(std::move(scale)),
      list_(list),
      server_zone_(&server_zone),
      own_zone_(std::make_shared<const Zone>()),
      zone_(own_zone_.get()) {}

Result<Scheme> Scheme::Of(const sql::Table& table, const sql::Partitioning& partitioning,
                          const Zone& server_zone, std::optional<Span> length,
                          std::optional<TimeUnit> unit) {
  CB_ASSIGN(Scale scale, Scale::Of(table, partitioning, unit));
  Scheme scheme(std::move(scale), partitioning.method.starts_with("LIST"), server_zone);
  for (const sql::Partition& partition : partitioning.partitions) {
    scheme.names_.push_back(partition.name);
    if (auto period = scheme.ParsePeriod(partition.name, partition.description)) {
      period->size = partition.size;
      scheme.periods_.push_back(std::move(*period));
    } else if (partition.description == "MAXVALUE" || partition.description == "DEFAULT" ||
               (!scheme.list_ && !scheme.periods_.empty() && !scheme.catch_all_)) {
      scheme.catch_all_ = scheme.catch_all_.value_or(partition);
    }
  }
  std::vector<Period>& periods = scheme.periods_;
  std::ranges::sort(periods, {}, &Period::end);
  for (std::size_t i = 1; i < periods.size() && !scheme.list_; ++i) {
    periods[i].start = periods[i - 1].end;
  }
  scheme.ChooseZone(length);
  if (!scheme.list_ && !periods.empty() && scheme.length_) {
    periods.front().start = scheme.Step(periods.front().end, *scheme.length_, -1);
  }
  return scheme;
}

std::optional<Period> Scheme::ParsePeriod(const std::string& name,
                                          const std::string& description) const {
  Period period{.name = name};
  for (const std::string& text : Split(description, ',')) {
    const auto value = scale_.Read(text);
    if (!value) return std::nullopt;
    period.values.push_back(*value);
  }
  if (period.values.empty()) return std::nullopt;
  const auto [min, max] = std::ranges::minmax(period.values);
  const auto start = scale_.FirstTime(min);
  const auto end = list_ && max < INT64_MAX ? scale_.FirstTime(max + 1) : start;
  if (!start || !end) return std::nullopt;
  // These bounds, in 2038 and 2106, are the largest TIMESTAMP of one server or another. They mark a
  // catch-all partition, and do not end a period.
  if (scale_.counts_instants() && (*end == INT32_MAX || *end == UINT32_MAX)) return std::nullopt;
  period.start = *start;
  period.end = *end;
  return period;
}

std::optional<Period> Scheme::Read(const std::string& name, const std::string& bound) const {
  const std::string_view opening = list_ ? "IN (" : "LESS THAN (";
  if (!bound.starts_with(opening) || !bound.ends_with(')')) return std::nullopt;
  return ParsePeriod(name, bound.substr(opening.size(), bound.size() - opening.size() - 1));
}

// Finds the zone in which the bounds are round times. Bounds that are instants were most likely
// computed in the server's zone, or else in UTC. The last resort is the fixed offset that puts the
// last bound at midnight.
void Scheme::ChooseZone(std::optional<Span> length) {
  const auto round_in = [&](const Zone* zone) {
    zone_ = zone;
    length_ = length ? *length : InferLength();
    if (!length_ || periods_.empty()) return length_.has_value();
    const Time end = periods_.back().end;
    const Time civil = zone->ToCivil(end);
    return length_->unit == Unit::kHours ? civil % kHour == 0
                                         : zone->ToInstant(StartOfDay(civil)) == end;
  };
  const Zone* const utc = own_zone_.get();
  const bool in_utc = round_in(utc);
  if (!scale_.counts_instants()) return;
  const int explained_in_utc = in_utc ? Namer(*length_).explained() : -1;
  if (round_in(server_zone_) && Namer(*length_).explained() >= explained_in_utc) return;
  if (round_in(utc) || periods_.empty()) return;
  const Time past_midnight = periods_.back().end % kDay;
  own_zone_ = std::make_shared<const Zone>((past_midnight > kDay / 2 ? kDay : 0) - past_midnight);
  round_in(own_zone_.get());
}

std::optional<Span> Scheme::LengthOf(Time start, Time end) const {
  if (end - start < kDay - 2 * kHour) return Between(start, end);
  // If the bounds were computed in a zone with other clock changes, a period can be an hour longer
  // or shorter than a round length.
  for (const Time slack : {Time{0}, kHour, -kHour}) {
    const auto length = Between(zone_->ToCivil(start) + slack, zone_->ToCivil(end));
    if (length && length->unit != Unit::kHours) return length;
  }
  return std::nullopt;
}

Result<Span> Scheme::InferLength() const {
  std::optional<Span> length;
  if (periods_.size() > (list_ ? 0 : 1)) {
    length = LengthOf(periods_.back().start, periods_.back().end);
  } else if (!periods_.empty()) {
    // A single RANGE partition has no lower bound. Its length is taken from its name or, if the
    // expression is coarse as YEAR() is, from one step of the expression.
    const Period& lone = periods_.back();
    length = LengthByName(lone.name, zone_->ToCivil(lone.end));
    const Time start = scale_.FirstTime(scale_.ValueAt(lone.end - 1)).value_or(lone.end);
    if (!length && lone.end - start > kDay) length = LengthOf(start, lone.end);
  }
  if (length) return *length;
  return Fail(ErrorCode::kUnsupported,
              "its partitions do not show how long a period is; say so in the policy, as in "
              "period = \"1 month\"");
}

PartitionNamer Scheme::Namer(Span length) const {
  std::vector<PartitionNamer::Example> examples;
  for (std::size_t i = periods_.size() - std::min(periods_.size(), kMaxNameExamples);
       i < periods_.size(); ++i) {
    const Time end = periods_[i].end;
    examples.push_back(
        {periods_[i].name, zone_->ToCivil(Step(end, length, -1)), zone_->ToCivil(end)});
  }
  return {examples, length};
}

Time Scheme::Step(Time anchor, Span length, std::int64_t count) const {
  if (length.unit == Unit::kHours) return Add(anchor, length * count);
  Time civil = zone_->ToCivil(anchor);
  // Where a clock change skips midnight, that day starts later.
  if (zone_->ToInstant(StartOfDay(civil)) == anchor) civil = StartOfDay(civil);
  return zone_->ToInstant(Add(civil, length * count));
}

Time Scheme::FromCivil(Time civil, Span shift) const {
  if (!scale_.counts_instants()) return Add(civil, shift);
  return server_zone_->Shift(server_zone_->ToInstant(civil), shift);
}

Time Scheme::ToCivil(Time time) const {
  return scale_.counts_instants() ? server_zone_->ToCivil(time) : time;
}

Result<std::vector<std::int64_t>> Scheme::ValuesOf(Time start, Time end) const {
  if (scale_.FirstTime(scale_.ValueAt(end)) != end) {
    return Fail(ErrorCode::kUnsupported,
                fmt::format("its partitioning cannot end a period at {}; correct `period` in the "
                            "policy",
                            ShowTime(ToCivil(end))));
  }
  if (!list_) return std::vector{scale_.ValueAt(end)};
  std::vector<std::int64_t> values;
  for (Time time = start; time < end; time = scale_.FirstTime(values.back() + 1).value_or(end)) {
    if (values.size() == kMaxListValues) {
      return Fail(ErrorCode::kUnsupported,
                  "a period would need a list of over 1000 values; partition it by RANGE");
    }
    values.push_back(scale_.ValueAt(time));
  }
  return values;
}

Result<std::vector<Period>> Scheme::Missing(Time now, Time horizon) const {
  CB_ASSIGN(const Span length, length_);
  Time anchor = zone_->ToInstant(StartOfPeriod(zone_->ToCivil(now), length));
  std::set<std::int64_t> listed;
  for (const Period& period : periods_) {
    // RANGE partitions can only be added after the last one. LIST partitions can have gaps, so
    // there the search starts at the last period that has ended, and fills the gaps after it.
    if (!list_ || period.end <= now || &period == &periods_.front()) anchor = period.end;
    if (list_) listed.insert(period.values.begin(), period.values.end());
  }
  std::set<std::string> taken;
  for (const std::string& name : names_) taken.insert(Lower(name));
  PartitionNamer namer = Namer(length);

  std::vector<Period> missing;
  for (Time start = anchor, count = 1; start <= horizon; ++count) {
    Period period{.start = start, .end = Step(anchor, length, count)};
    start = period.end;
    CB_ASSIGN(period.values, ValuesOf(period.start, period.end));
    std::erase_if(period.values, [&](std::int64_t value) { return listed.contains(value); });
    if (period.values.empty()) continue;
    period.name = namer.Next(zone_->ToCivil(period.start), zone_->ToCivil(period.end), taken);
    missing.push_back(std::move(period));
    if (names_.size() + missing.size() > kMaxPartitions) {
      return Fail(ErrorCode::kUnsupported,
                  "it would need more than the server's 8192 partitions; shorten `ahead`, or catch "
                  "up in steps with --now");
    }
  }
  return missing;
}

std::string Scheme::Bound(const Period& period) const {
  return fmt::format("{} ({})", list_ ? "IN" : "LESS THAN",
                     Join(period.values, ",", [&](std::int64_t one) { return scale_.Spell(one); }));
}

std::string Scheme::Bound(const sql::Partition& partition) const {
  return fmt::format("{} ({})", list_ ? "IN" : "LESS THAN", partition.description);
}

}  // namespace coldbase::tiering
