#include "gateway/filter/filters.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>

#include "base/text.h"
#include "gateway/filter/filter.pb.h"
#include "hbase/names.h"

namespace coldbase::gateway {
namespace {

// The comparison operators. The index of each is HBase's number for it.
constexpr std::array<std::string_view, 6> kSigns = {"<", "<=", "=", "!=", ">=", ">"};
constexpr std::uint32_t kNoSign = kSigns.size();
constexpr std::int32_t kJavaIgnoreCase = 2;
constexpr std::int32_t kJavaDotAll = 32;
constexpr std::int64_t kMaxInt = std::numeric_limits<std::int32_t>::max();
constexpr std::int64_t kMaxLong = std::numeric_limits<std::int64_t>::max();

std::string JavaClass(std::string_view name) {
  return fmt::format("org.apache.hadoop.hbase.filter.{}", name);
}

std::string Wrapped(std::string content) {
  pb::Wrapper wrapper;
  wrapper.add_contents(std::move(content));
  return wrapper.SerializeAsString();
}

pb::Instance ToInstance(hbase::Filter filter) {
  pb::Instance instance;
  instance.set_java_class(std::move(filter.java_class));
  instance.set_content(std::move(filter.content));
  return instance;
}

// Consumes a filter's arguments in order. If any argument is invalid, fit() is false at the end.
class Arguments {
 public:
  explicit Arguments(std::span<const FilterArgument> given) : rest_(given) {}

  bool more() const { return !rest_.empty(); }
  bool fit() const { return fit_ && !more(); }

  std::string Text() { return Take(true); }

  std::int64_t Number(std::int64_t largest) {
    const std::int64_t number = ParseInteger(Take(false)).value_or(-1);
    fit_ &= number >= 0 && number <= largest;
    return number;
  }

  bool Flag() {
    const std::string word = Lower(Take(false));
    fit_ &= word == "true" || word == "false";
    return word == "true";
  }

  pb::Comparison Comparison() {
    const std::string sign = Take(false);
    const std::string operand = Text();
    const std::size_t colon = operand.find(':');
    const std::string kind = operand.substr(0, colon);
    const auto* const known = std::ranges::find(kSigns, sign);
    const bool orders = kind == "binary" || kind == "binaryprefix";
    fit_ &= known != kSigns.end() && colon != std::string::npos &&
            (orders || sign == "=" || sign == "!=");

    pb::Comparison comparison;
    comparison.set_sign(known - kSigns.begin());
    *comparison.mutable_comparator() = ToInstance(Comparator(kind, operand.substr(colon + 1)));
    return comparison;
  }

 private:
  std::string Take(bool quoted) {
    fit_ &= more() && rest_.front().quoted == quoted;
    if (!more()) return {};
    return std::exchange(rest_, rest_.subspan(1)).front().text;
  }

  hbase::Filter Comparator(std::string_view kind, const std::string& value) {
    if (kind == "binary") return {JavaClass("BinaryComparator"), Wrapped(Wrapped(value))};
    if (kind == "binaryprefix")
      return {JavaClass("BinaryPrefixComparator"), Wrapped(Wrapped(value))};
    if (kind == "substring") return {JavaClass("SubstringComparator"), Wrapped(value)};
    fit_ &= kind == "regexstring" || kind == "regexstringnocase";
    pb::Pattern pattern;
    pattern.set_pattern(value);
    pattern.set_java_flags(kind == "regexstring" ? kJavaDotAll : kJavaDotAll | kJavaIgnoreCase);
    pattern.set_charset("UTF-8");
    return {JavaClass("RegexStringComparator"), pattern.SerializeAsString()};
  }

  std::span<const FilterArgument> rest_;
  bool fit_ = true;
};

std::string OfNumber(std::int64_t number) {
  pb::Numbers numbers;
  numbers.set_first(number);
  return numbers.SerializeAsString();
}

std::string OfNothing(Arguments& /*arguments*/) { return {}; }
std::string OfText(Arguments& arguments) { return Wrapped(arguments.Text()); }
std::string OfInt(Arguments& arguments) { return OfNumber(arguments.Number(kMaxInt)); }
std::string OfLong(Arguments& arguments) { return OfNumber(arguments.Number(kMaxLong)); }

std::string OfOptionalFlag(Arguments& arguments) {
  return OfNumber(arguments.more() && arguments.Flag() ? 1 : 0);
}

std::string OfTexts(Arguments& arguments) {
  pb::Wrapper texts;
  while (arguments.more()) texts.add_contents(arguments.Text());
  return texts.SerializeAsString();
}

std::string OfTwoInts(Arguments& arguments) {
  pb::Numbers numbers;
  numbers.set_first(arguments.Number(kMaxInt));
  numbers.set_second(arguments.Number(kMaxInt));
  return numbers.SerializeAsString();
}

std::string OfTimestamps(Arguments& arguments) {
  pb::Timestamps timestamps;
  while (arguments.more()) timestamps.add_timestamps(arguments.Number(kMaxLong));
  return timestamps.SerializeAsString();
}

std::string OfComparison(Arguments& arguments) {
  return Wrapped(arguments.Comparison().SerializeAsString());
}

std::string OfColumnRange(Arguments& arguments) {
  pb::ColumnRange range;
  if (std::string low = arguments.Text(); !low.empty()) range.set_low(std::move(low));
  range.set_include_low(arguments.Flag());
  if (std::string high = arguments.Text(); !high.empty()) range.set_high(std::move(high));
  range.set_include_high(arguments.Flag());
  return range.SerializeAsString();
}

pb::ColumnTest ReadColumnTest(Arguments& arguments) {
  pb::ColumnTest test;
  test.set_family(arguments.Text());
  test.set_qualifier(arguments.Text());
  const pb::Comparison comparison = arguments.Comparison();
  test.set_sign(comparison.sign());
  *test.mutable_comparator() = comparison.comparator();
  return test;
}

std::string OfCellTest(Arguments& arguments) {
  return ReadColumnTest(arguments).SerializeAsString();
}

std::string OfRowTest(Arguments& arguments) {
  pb::ColumnTest test = ReadColumnTest(arguments);
  const bool given = arguments.more();
  test.set_drop_if_missing(given && arguments.Flag());
  test.set_newest_only(!given || arguments.Flag());
  return test.SerializeAsString();
}

std::string OfWrappedRowTest(Arguments& arguments) { return Wrapped(OfRowTest(arguments)); }

std::string OfDependence(Arguments& arguments) {
  pb::Dependence dependence;
  dependence.set_family(arguments.Text());
  dependence.set_qualifier(arguments.Text());
  dependence.set_drop_column(arguments.more() && arguments.Flag());
  dependence.mutable_comparison()->set_sign(kNoSign);
  if (arguments.more()) *dependence.mutable_comparison() = arguments.Comparison();
  return dependence.SerializeAsString();
}

struct FilterKind {
  std::string_view name;
  std::string (*encode)(Arguments&);
  std::string_view usage;
};

constexpr std::string_view kComparisonUsage = "SIGN, 'COMPARATOR:value'";
constexpr std::string_view kRowTestUsage =
    "'family', 'qualifier', SIGN, 'COMPARATOR:value'[, drop if missing, newest version only]";

constexpr auto kFilterKinds = std::to_array<FilterKind>({
    {"ColumnCountGetFilter", OfInt, "count"},
    {"ColumnPaginationFilter", OfTwoInts, "count, offset"},
    {"ColumnPrefixFilter", OfText, "'prefix'"},
    {"ColumnRangeFilter", OfColumnRange, "'low', true or false, 'high', true or false"},
    {"ColumnValueFilter", OfCellTest, "'family', 'qualifier', SIGN, 'COMPARATOR:value'"},
    {"DependentColumnFilter", OfDependence,
     "'family', 'qualifier'[, true or false[, SIGN, 'COMPARATOR:value']]"},
    {"FamilyFilter", OfComparison, kComparisonUsage},
    {"FirstKeyOnlyFilter", OfNothing, ""},
    {"InclusiveStopFilter", OfText, "'row'"},
    {"KeyOnlyFilter", OfOptionalFlag, "[true or false]"},
    {"MultipleColumnPrefixFilter", OfTexts, "'prefix', ..."},
    {"PageFilter", OfLong, "count"},
    {"PrefixFilter", OfText, "'prefix'"},
    {"QualifierFilter", OfComparison, kComparisonUsage},
    {"RowFilter", OfComparison, kComparisonUsage},
    {"SingleColumnValueExcludeFilter", OfWrappedRowTest, kRowTestUsage},
    {"SingleColumnValueFilter", OfRowTest, kRowTestUsage},
    {"TimestampsFilter", OfTimestamps, "timestamp, ..."},
    {"ValueFilter", OfComparison, kComparisonUsage},
});

}  // namespace

Result<hbase::Filter> NamedFilter(std::string_view name,
                                  std::span<const FilterArgument> arguments) {
  const auto* const kind = std::ranges::find(kFilterKinds, name, &FilterKind::name);
  if (kind == kFilterKinds.end()) {
    return Fail(
        ErrorCode::kInvalidArgument,
        fmt::format("there is no filter {}; use one of {}", hbase::EscapeBytes(name.substr(0, 64)),
                    Join(kFilterKinds, ", ", &FilterKind::name)));
  }
  Arguments reader(arguments);
  std::string content = kind->encode(reader);
  if (reader.fit()) return hbase::Filter{JavaClass(name), std::move(content)};
  std::string message = fmt::format("write {}({})", name, kind->usage);
  if (Contains(kind->usage, "SIGN")) {
    message +=
        ", where COMPARATOR is binary or binaryprefix with any of < <= = != >= >, or substring, "
        "regexstring or regexstringnocase with = or !=";
  }
  return Fail(ErrorCode::kInvalidArgument, std::move(message));
}

hbase::Filter JoinFilters(bool all, std::vector<hbase::Filter> filters) {
  if (filters.size() == 1) return std::move(filters.front());
  pb::FilterList list;
  list.set_joint(all ? pb::FilterList::ALL : pb::FilterList::ANY);
  for (hbase::Filter& filter : filters) *list.add_filters() = ToInstance(std::move(filter));
  return {JavaClass("FilterList"), list.SerializeAsString()};
}

hbase::Filter WrapFilter(std::string_view name, const hbase::Filter& filter) {
  return {JavaClass(name), Wrapped(ToInstance(filter).SerializeAsString())};
}

}  // namespace coldbase::gateway
