#include "tiering/plan/expression.h"

#include <map>

#include "base/text.h"

namespace coldbase::tiering {
namespace {

using Function = std::function<std::int64_t(Time)>;

constexpr std::size_t kLongestText = 1000;  // This also bounds the depth of recursion.
constexpr Time kYearZero = -719'528 * kDay;

const std::map<std::string, Function>& CivilFunctions() {
  static const std::map<std::string, Function> kFunctions{
      {"year", [](Time time) { return FieldsOf(time).year; }},
      {"quarter", [](Time time) { return (FieldsOf(time).month + 2) / 3; }},
      {"month", [](Time time) { return FieldsOf(time).month; }},
      {"year_month", [](Time time) { return FieldsOf(time).year * 100 + FieldsOf(time).month; }},
      {"day", [](Time time) { return FieldsOf(time).day; }},
      {"dayofmonth", [](Time time) { return FieldsOf(time).day; }},
      {"dayofyear",
       [](Time time) { return (time - TimeOf({FieldsOf(time).year}).value_or(0)) / kDay + 1; }},
      {"hour", [](Time time) { return FieldsOf(time).hour; }},
      {"to_days", [](Time time) { return (time - kYearZero) / kDay; }},
      {"to_seconds", [](Time time) { return time - kYearZero; }}};
  return kFunctions;
}

Function Combine(char operation, Function left, Function right) {
  if (!left || !right) return nullptr;
  return [operation, left = std::move(left), right = std::move(right)](Time time) -> std::int64_t {
    const std::int64_t x = left(time);
    const std::int64_t y = right(time);
    if (operation == '/') return y > 0 ? x / y : 0;
    const auto wrapping = static_cast<std::uint64_t>(x);
    return operation == '+' ? wrapping + y : operation == '-' ? wrapping - y : wrapping * y;
  };
}

// A recursive-descent parser. Each rule returns a null function for text that it does not
// understand.
class Parser {
 public:
  explicit Parser(std::string_view text) : rest_(text) {}

  std::optional<Expression> Whole() {
    found_.value = Sum();
    if (!found_.value || !Trim(rest_).empty() || found_.column.empty()) return std::nullopt;
    found_.is_column = found_.reads_number && terms_ == 1;
    return found_;
  }

 private:
  bool Take(std::string_view token) {
    rest_ = Trim(rest_);
    if (!SameIgnoringCase(rest_.substr(0, token.size()), token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  std::string Word() {
    rest_ = Trim(rest_);
    std::string word(rest_.substr(0, rest_.find_first_of(" ()+-*/,`\"")));
    rest_.remove_prefix(word.size());
    return word;
  }

  Function Sum() {
    Function sum = Product();
    while (sum) {
      const char operation = Take("+") ? '+' : Take("-") ? '-' : '\0';
      if (operation == '\0') break;
      sum = Combine(operation, sum, Product());
    }
    return sum;
  }

  Function Product() {
    Function product = Term();
    while (product) {
      const char operation = Take("*") ? '*' : Take("div ") ? '/' : '\0';
      if (operation == '\0') break;
      product = Combine(operation, product, Term());
    }
    return product;
  }

  Function Closed(Function inner) { return Take(")") ? std::move(inner) : nullptr; }

  Function Term() {
    if (Take("(") || Take("floor(")) return Closed(Sum());
    ++terms_;
    const std::string_view before = rest_;
    const std::string word = Lower(Word());
    if (const auto number = ParseInteger(word)) return [number](Time) { return *number; };
    if (Take("(")) return Closed(Call(word));
    rest_ = before;
    found_.reads_number = true;
    return Column() ? Function(std::identity()) : nullptr;
  }

  Function Call(std::string name) {
    if (name == "extract") {
      name = Lower(Word());
      if (!Take("from")) return nullptr;
    }
    if (!Column()) return nullptr;
    if (name == "unix_timestamp") {
      found_.reads_instant = true;
      return std::identity();
    }
    found_.reads_civil = true;
    if (name == "yearweek") {
      const int mode = Take(",") ? ParseInteger(Word()).value_or(-1) : 0;
      return mode < 0 ? Function() : [mode](Time time) { return YearWeek(time, mode); };
    }
    const auto known = CivilFunctions().find(name);
    return known == CivilFunctions().end() ? nullptr : known->second;
  }

  bool Column() {
    std::string name = Word();
    const std::string quote(name.empty() ? rest_.substr(0, 1) : "");
    // Within a quoted name, a doubled quote stands for one quote.
    for (bool first = true; (quote == "`" || quote == "\"") && rest_.starts_with(quote);
         first = false) {
      const std::size_t end = rest_.find(quote, 1);
      if (end == std::string_view::npos) return false;
      name.append(first ? "" : quote).append(rest_.substr(1, end - 1));
      rest_.remove_prefix(end + 1);
    }
    if (found_.column.empty()) found_.column = name;
    return !name.empty() && SameIgnoringCase(found_.column, name);
  }

  std::string_view rest_;
  Expression found_;
  int terms_ = 0;
};

}  // namespace

std::optional<Expression> Expression::Parse(std::string_view text) {
  if (text.size() > kLongestText) return std::nullopt;
  return Parser(text).Whole();
}

}  // namespace coldbase::tiering
