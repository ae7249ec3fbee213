#include "sql_client/json_literal.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/text.h"
#include "sql_client/quote.h"
#include "sql_client/values.h"

namespace coldbase::sql {
namespace {

// Removes the next token from `text` and returns it. A token is a string, a number, a word or one
// punctuation character.
std::string_view NextToken(std::string_view& text) {
  std::size_t end = 1;
  if (text.front() == '"') {
    while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
    ++end;
  } else {
    end = std::max(text.find_first_of("{}[]:, \""), end);
  }
  const std::string_view token = text.substr(0, end);
  text = Trim(text.substr(token.size()));
  return token;
}

// A number with a decimal point is taken to be a DOUBLE if MySQL would print a DOUBLE that way, and
// otherwise a DECIMAL.
bool PrintsAsDouble(std::string_view number) {
  double value = 0;
  std::from_chars(number.data(), number.data() + number.size(), value);
  const double size = std::abs(value);
  const bool gets_exponent =
      (size >= 1e15 && size == std::floor(size)) || (size > 0 && size < 1e-15);
  if (gets_exponent) return false;
  std::array<char, 400> digits{};
  const char* end =
      std::to_chars(digits.begin(), digits.end(), value, std::chars_format::fixed).ptr;
  const std::string shortest(digits.cbegin(), end);
  return number == (Contains(shortest, ".") ? shortest : shortest + ".0");
}

std::string CastAsJson(std::string_view text) {
  return "CAST(_utf8mb4" + QuoteText(text) + " AS JSON)";
}

}  // namespace

std::string MySqlJsonLiteral(std::string_view text) {
  std::string built;
  bool needs_building = false;
  for (std::string_view rest = Trim(text); !rest.empty();) {
    const std::string_view token = NextToken(rest);
    if (token == "{" || token == "[") {
      built += token == "{" ? "JSON_OBJECT(" : "JSON_ARRAY(";
    } else if (token == "}" || token == "]") {
      built += ')';
    } else if (token == ":" || token == ",") {
      built += ',';
    } else if (IsNumber(token)) {
      const bool point = Contains(token, ".") && !Contains(token, "e");
      // MySQL parses integers and strings exactly, so only other numbers need the long form.
      needs_building = needs_building || !ParseInteger(token);
      built.append(token).append(point && PrintsAsDouble(token) ? "e0" : "");
    } else {
      built +=
          rest.starts_with(':') ? "JSON_UNQUOTE(" + CastAsJson(token) + ')' : CastAsJson(token);
    }
  }
  return needs_building ? "CAST(" + built + " AS JSON)" : CastAsJson(text);
}

}  // namespace coldbase::sql
