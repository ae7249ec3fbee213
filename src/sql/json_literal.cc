#include "sql/json_literal.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/text.h"
#include "sql/quote.h"
#include "sql/values.h"

namespace coldbase::sql {
namespace {

// Takes a string, a number, a word or one other character.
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

// Digits with a point are a DOUBLE if one would be printed so, and otherwise a DECIMAL.
bool PrintsAsDouble(std::string_view number) {
  double value = 0;
  std::from_chars(number.data(), number.data() + number.size(), value);
  std::array<char, 400> digits{};
  const char* end =
      std::to_chars(digits.begin(), digits.end(), value, std::chars_format::fixed).ptr;
  const std::string shortest(digits.cbegin(), end);
  return number == (Contains(shortest, ".") ? shortest : shortest + ".0");
}

std::string Parsed(std::string_view text) {
  return "CAST(_utf8mb4" + QuoteText(text) + " AS JSON)";
}

}  // namespace

std::string MySqlJsonLiteral(std::string_view text) {
  std::string built;
  bool has_fraction = false;
  for (std::string_view rest = Trim(text); !rest.empty();) {
    const std::string_view token = NextToken(rest);
    if (token == "{" || token == "[") {
      built += token == "{" ? "JSON_OBJECT(" : "JSON_ARRAY(";
    } else if (token == "}" || token == "]") {
      built += ')';
    } else if (token == ":" || token == ",") {
      built += ',';
    } else if (IsNumber(token) && token.find_first_of(".e") != std::string_view::npos) {
      has_fraction = true;
      built.append(token).append(!Contains(token, "e") && PrintsAsDouble(token) ? "e0" : "");
    } else {
      built += rest.starts_with(':') ? "JSON_UNQUOTE(" + Parsed(token) + ')' : Parsed(token);
    }
  }
  return has_fraction ? "CAST(" + built + " AS JSON)" : Parsed(text);
}

}  // namespace coldbase::sql
