#include "tiering/plan/expression.h"

#include <map>

#include "base/text.h"

namespace coldbase::tiering {
namespace {

using Function = std::function<std::int64_t(Time)>;

constexpr std::size_t kMaxExpressionBytes = 1000;  // This also bounds the depth of recursion.
// TO_DAYS and TO_SECONDS count from the start of the year 0.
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

// Returns the function `left operation right`, where '/' stands for DIV. Returns null if either
// operand is null.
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

  std::optional<Expression> ParseAll() {
    expression_.value = ParseSum();
    if (!expression_.value || !Trim(rest_).empty() || expression_.column.empty())
      return std::nullopt;
    expression_.is_column = expression_.reads_number && terms_ == 1;
    return expression_;
  }

 private:
  bool Consume(std::string_view token) {
    rest_ = Trim(rest_);
    if (!SameIgnoringCase(rest_.substr(0, token.size()), token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  std::string ReadWord() {
    rest_ = Trim(rest_);
    std::string word(rest_.substr(0, rest_.find_first_of(" ()+-*/,`\"")));
    rest_.remove_prefix(word.size());
    return word;
  }

  Function ParseSum() {
    Function sum = ParseProduct();
    while (sum) {
      const char operation = Consume("+") ? '+' : Consume("-") ? '-' : '\0';
      if (operation == '\0') break;
      sum = Combine(operation, sum, ParseProduct());
    }
    return sum;
  }

  Function ParseProduct() {
    Function product = ParseTerm();
    while (product) {
      const char operation = Consume("*") ? '*' : Consume("div ") ? '/' : '\0';
      if (operation == '\0') break;
      product = Combine(operation, product, ParseTerm());
    }
    return product;
  }

  Function ConsumeClosingParenthesis(Function inner) {
    return Consume(")") ? std::move(inner) : nullptr;
  }

  Function ParseTerm() {
    // Every value here is an integer, so FLOOR changes nothing and is read as a plain parenthesis.
    if (Consume("(") || Consume("floor(")) return ConsumeClosingParenthesis(ParseSum());
    ++terms_;
    const std::string_view before = rest_;
    const std::string word = Lower(ReadWord());
    if (const auto number = ParseInteger(word)) return [number](Time) { return *number; };
    if (Consume("(")) return ConsumeClosingParenthesis(ParseCall(word));
    rest_ = before;
    expression_.reads_number = true;
    return ParseColumn() ? Function(std::identity()) : nullptr;
  }

  Function ParseCall(std::string name) {
    if (name == "extract") {
      name = Lower(ReadWord());
      if (!Consume("from")) return nullptr;
    }
    if (!ParseColumn()) return nullptr;
    if (name == "unix_timestamp") {
      expression_.reads_instant = true;
      return std::identity();
    }
    expression_.reads_civil = true;
    if (name == "yearweek") {
      const int mode = Consume(",") ? ParseInteger(ReadWord()).value_or(-1) : 0;
      return mode < 0 ? Function() : [mode](Time time) { return YearWeek(time, mode); };
    }
    const auto known = CivilFunctions().find(name);
    return known == CivilFunctions().end() ? nullptr : known->second;
  }

  // Reads a column's name. Returns false if there is no name, or if the expression has already used
  // another column.
  bool ParseColumn() {
    std::string name = ReadWord();
    const std::string quote(name.empty() ? rest_.substr(0, 1) : "");
    // Within a quoted name, a doubled quote stands for one quote.
    for (bool first = true; (quote == "`" || quote == "\"") && rest_.starts_with(quote);
         first = false) {
      const std::size_t end = rest_.find(quote, 1);
      if (end == std::string_view::npos) return false;
      name.append(first ? "" : quote).append(rest_.substr(1, end - 1));
      rest_.remove_prefix(end + 1);
    }
    if (expression_.column.empty()) expression_.column = name;
    return !name.empty() && SameIgnoringCase(expression_.column, name);
  }

  std::string_view rest_;
  Expression expression_;
  int terms_ = 0;
};

}  // namespace

std::optional<Expression> Expression::Parse(std::string_view text) {
  if (text.size() > kMaxExpressionBytes) return std::nullopt;
  return Parser(text).ParseAll();
}

}  // namespace coldbase::tiering
