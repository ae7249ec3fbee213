#include "import/cell_text.h"

#include <fmt/format.h>

#include <charconv>

#include "base/text.h"
#include "cells/java_number.h"

namespace coldbase::imports {
namespace {

using Type = sql::ResultColumn::Type;

// Removes the leading zeros of a ZEROFILL column.
std::string_view WithoutPadding(std::string_view number) {
  while (number.size() > 1 && number.front() == '0' && IsDigit(number[1])) number.remove_prefix(1);
  return number;
}

// Formats a number as BigDecimal.toString does, which uses an exponent below a millionth.
std::string_view JavaDecimal(std::string_view number, std::string& scratch) {
  const std::string_view sign = number.substr(0, number.starts_with('-') ? 1 : 0);
  if (!number.substr(sign.size()).starts_with("0.000000")) return number;
  const std::string_view fraction = number.substr(sign.size() + 2);
  const std::size_t first = std::min(fraction.find_first_not_of('0'), fraction.size() - 1);
  if (first < 6) return number;
  const std::string_view rest = fraction.substr(first + 1);
  return scratch = fmt::format("{}{}{}{}E-{}", sign, fraction[first], rest.empty() ? "" : ".", rest,
                               first + 1);
}

Result<sql::Value> RealText(const sql::ResultColumn& column, std::string_view text,
                            std::string& scratch) {
  double number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number).ptr !=
      text.data() + text.size()) {
    return Fail(ErrorCode::kCorrupt,
                fmt::format("the server sent no number for column `{}`", column.label));
  }
  if (column.type == Type::kFloat) {
    cells::AppendJavaNumber(scratch, static_cast<float>(number));
  } else {
    cells::AppendJavaNumber(scratch, number);
  }
  return scratch;
}

std::string_view WithoutIdleFraction(std::string_view time) {
  if (!Contains(time, ".")) return time;
  time = time.substr(0, time.find_last_not_of('0') + 1);
  return time.ends_with('.') ? time.substr(0, time.size() - 1) : time;
}

Result<sql::Value> DateText(const sql::ResultColumn& column, ZeroDates zero_dates,
                            std::string_view text, std::string& scratch) {
  if (text.starts_with("0000") && text.find_first_of("123456789") == std::string_view::npos) {
    if (zero_dates == ZeroDates::kNull) return std::nullopt;
    if (zero_dates == ZeroDates::kRefuse) {
      return cells::Invalid(
          fmt::format("column `{}` has a zero date; leave zeroDateTimeBehavior=exception out to "
                      "import it as NULL",
                      column.label));
    }
    text = column.type == Type::kDate ? "0001-01-01" : "0001-01-01 00:00:00";
  }
  return column.type == Type::kDate ? text : JavaTimestamp(text, scratch);
}

std::string_view HexPairs(std::string_view bytes, std::string& scratch) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  scratch.assign(3 * bytes.size(), ' ');
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    scratch[3 * i] = kDigits[static_cast<std::uint8_t>(bytes[i]) >> 4];
    scratch[3 * i + 1] = kDigits[bytes[i] & 15];
  }
  return std::string_view(scratch).substr(0, scratch.size() - 1);
}

}  // namespace

bool IsBoolean(const sql::ResultColumn& column, const TextStyle& style) {
  return column.length == 1 &&
         (column.type == Type::kBit || (column.type == Type::kTiny && style.tiny_is_boolean));
}

std::string_view JavaTimestamp(std::string_view text, std::string& scratch) {
  text = WithoutIdleFraction(text);
  return Contains(text, ".") ? text : scratch.assign(text).append(".0");
}

Result<sql::Value> CellText(const sql::ResultColumn& column, const TextStyle& style,
                            sql::Value value, std::string& scratch) {
  if (!value) return value;
  scratch.clear();
  switch (column.type) {
    case Type::kTiny:
    case Type::kBit:
      if (IsBoolean(column, style) && (*value == "0" || *value == "1"))
        return *value == "1" ? "true" : "false";
      return WithoutPadding(*value);
    case Type::kInteger:
      return WithoutPadding(*value);
    case Type::kDecimal:
      return style.plain_decimals ? WithoutPadding(*value)
                                  : JavaDecimal(WithoutPadding(*value), scratch);
    case Type::kFloat:
    case Type::kDouble:
      return RealText(column, *value, scratch);
    case Type::kDate:
    case Type::kDateTime:
      return DateText(column, style.zero_dates, *value, scratch);
    case Type::kTime:
      return WithoutIdleFraction(*value);
    case Type::kBytes:
      return HexPairs(*value, scratch);
    default:
      return value;
  }
}

}  // namespace coldbase::imports
