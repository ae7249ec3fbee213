#include "tiering/plan/name_pattern.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace coldbase::tiering {
namespace {

constexpr std::size_t kMaxPatterns = 64;
constexpr int kIsoWeekMode = 3;
constexpr int kSundayWeekMode = 2;
// A name has at most one field of each group.
constexpr auto kGroups = std::to_array<std::string_view>({"YGXy", "mBbLUcqVW", "d", "H", "M", "S"});
constexpr auto kMonths =
    std::to_array<std::string_view>({"January", "February", "March", "April", "May", "June", "July",
                                     "August", "September", "October", "November", "December"});

std::string Field(char code, Time civil) {
  const Fields fields = FieldsOf(civil);
  const auto two = [](int number) { return fmt::format("{:02}", number % 100); };
  std::string month(kMonths[fields.month - 1].substr(0, code == 'B' ? std::string::npos : 3));
  switch (code) {
    case 'Y':
      return std::to_string(fields.year);
    case 'y':
      return two(fields.year);
    case 'G':
    case 'X':
      return std::to_string(YearWeek(civil, code == 'G' ? kIsoWeekMode : kSundayWeekMode) / 100);
    case 'V':
    case 'W':
      return two(YearWeek(civil, code == 'V' ? kIsoWeekMode : kSundayWeekMode));
    case 'q':
      return std::to_string((fields.month + 2) / 3);
    case 'm':
      return two(fields.month);
    case 'c':
      return std::to_string(fields.month);
    case 'b':
    case 'B':
      return month;
    case 'L':
      return Lower(month);
    case 'U':
      for (char& letter : month) letter &= ~0x20;
      return month;
    case 'd':
      return two(fields.day);
    case 'H':
      return two(fields.hour);
    case 'M':
      return two(fields.minute);
    case 'S':
      return two(fields.second);
    default:
      return {code};
  }
}

void Explain(std::string_view rest, Time civil, const std::string& so_far, unsigned used_groups,
             std::vector<NamePattern>& found) {
  if (found.size() >= kMaxPatterns) return;
  if (rest.empty()) {
    found.emplace_back(so_far);
    return;
  }
  for (std::size_t group = 0; group < kGroups.size(); ++group) {
    // Seconds are tried only after minutes, minutes only after an hour, and an hour only after a
    // day.
    if ((used_groups >> group & 1) != 0 || (group > 2 && (used_groups >> (group - 1) & 1) == 0)) {
      continue;
    }
    for (const char code : kGroups[group]) {
      const std::string field = Field(code, civil);
      if (!rest.starts_with(field)) continue;
      Explain(rest.substr(field.size()), civil, so_far + '%' + code, used_groups | 1U << group,
              found);
    }
  }
  // Otherwise the text is literal. A run of digits is taken whole, so that no field is found in the
  // middle of a number.
  const std::size_t length =
      std::clamp<std::size_t>(rest.find_first_not_of("0123456789"), 1, rest.size());
  const std::string plain = rest.front() == '%' ? "%%" : std::string(rest.substr(0, length));
  Explain(rest.substr(length), civil, so_far + plain, used_groups, found);
}

}  // namespace

std::vector<NamePattern> NamePattern::Explaining(std::string_view name, Time civil) {
  std::vector<NamePattern> found;
  Explain(name, civil, "", 0, found);
  return found;
}

std::string NamePattern::Format(Time civil) const {
  std::string name;
  for (std::size_t at = 0; at < pattern_.size(); ++at) {
    const bool field = pattern_[at] == '%' && at + 1 < pattern_.size();
    name += field ? Field(pattern_[++at], civil) : pattern_.substr(at, 1);
  }
  return name;
}

std::string NamePattern::Codes() const {
  std::string codes;
  for (std::size_t at = 0; at < pattern_.size(); ++at) {
    if (pattern_[at] != '%') continue;
    ++at;
    if (pattern_[at] != '%') codes += pattern_[at];
  }
  return codes;
}

bool NamePattern::TellsApart(Span period) const {
  const std::string codes = Codes();
  const auto has = [&](std::string_view any) { return codes.find_first_of(any) != codes.npos; };
  if (has("VW")) {
    // A week number needs the year that the week belongs to. With the calendar year, two weeks
    // around New Year could get one name.
    return has(has("V") ? "Gy" : "Xy") && period == Span{7, Unit::kDays};
  }
  const bool month = has("mBbLUc");
  if (!has("Yy")) return false;
  if (period.unit != Unit::kMonths) {
    return month && has("d") && (period.unit == Unit::kDays || has("H"));
  }
  return month || period.count >= (has("q") ? 3 : 12);
}

std::optional<Span> NamePattern::Period() const {
  std::string codes = Codes();
  std::ranges::replace(codes, 'y', 'Y');
  std::ranges::sort(codes);
  if (codes == "Y") return Span{12, Unit::kMonths};
  if (codes == "Ym") return Span{1, Unit::kMonths};
  if (codes == "Ydm") return Span{1, Unit::kDays};
  if (codes == "HYdm") return Span{1, Unit::kHours};
  return std::nullopt;
}

std::optional<Time> NamePattern::Match(std::string_view name) const {
  Fields fields;
  std::string_view rest = name;
  for (std::size_t at = 0; at < pattern_.size(); ++at) {
    const char code = pattern_[at] == '%' ? pattern_[++at] : '%';
    const std::size_t width = code == '%' ? 1 : code == 'Y' ? 4 : 2;
    if (rest.size() < width) return std::nullopt;
    const int number = ParseInteger(rest.substr(0, width)).value_or(-1);
    rest.remove_prefix(width);
    if (code == 'Y') fields.year = number;
    if (code == 'y') fields.year = number + (number < 70 ? 2000 : 1900);
    if (code == 'm') fields.month = number;
    if (code == 'd') fields.day = number;
    if (code == 'H') fields.hour = number;
  }
  const std::optional<Time> start = TimeOf(fields);
  return start && fields.year >= 1970 && Format(*start) == name ? start : std::nullopt;
}

}  // namespace coldbase::tiering
