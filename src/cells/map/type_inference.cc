#include "cells/map/type_inference.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cmath>

#include "base/text.h"
#include "base/utf8.h"
#include "cells/java_number.h"

namespace coldbase::cells {
namespace {

constexpr std::size_t kMaxDecimalDigits = 65;
constexpr std::size_t kDefaultDecimalDigits = 38;
constexpr std::size_t kSpareDecimalDigits = 8;
constexpr std::size_t kMaxDecimalScale = 30;
constexpr std::size_t kMaxSecondDigits = 6;
// If a sampled cell is longer than this, the column becomes LONGTEXT or LONGBLOB. The limit is a
// quarter of what TEXT and BLOB hold, because cells that were not sampled may be longer.
constexpr std::size_t kMaxShortBytes = 16384;

bool AllDigits(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, IsDigit);
}

// Returns the parts before and after the first decimal point.
std::pair<std::string_view, std::string_view> SplitAtPoint(std::string_view text) {
  const std::size_t point = text.find('.');
  if (point == std::string_view::npos) return {text, ""};
  return {text.substr(0, point), text.substr(point + 1)};
}

bool IsInteger(std::string_view text) {
  const auto number = ParseInteger(text);
  return number && std::to_string(*number) == text;
}

// Rejects leading zeros and negative zero, which a DECIMAL column would not preserve.
bool IsDecimal(std::string_view text) {
  if (text.starts_with('-')) {
    text.remove_prefix(1);
    if (text.find_first_not_of("0.") == std::string_view::npos) return false;
  }
  const auto [whole, fraction] = SplitAtPoint(text);
  return AllDigits(whole) && (whole == "0" || !whole.starts_with('0')) &&
         (whole == text || AllDigits(fraction));
}

// Accepts only text that Java would print for that double. So no digit is lost, and an identifier
// such as 12E45 stays text.
bool IsDouble(std::string_view text) {
  double number = 0;
  const auto read = std::from_chars(text.data(), text.data() + text.size(), number);
  if (read.ec != std::errc() || !std::isfinite(number) || text == "-0.0") return false;
  std::string written;
  AppendJavaNumber(written, number);
  return written == text;
}

// In `shape`, a 0 stands for any digit.
bool HasShape(std::string_view text, std::string_view shape) {
  return std::ranges::equal(text, shape, [](char letter, char wanted) {
    return wanted == '0' ? IsDigit(letter) : letter == wanted;
  });
}

int DigitsAt(std::string_view text, std::size_t at, std::size_t count) {
  return static_cast<int>(ParseInteger(text.substr(at, count)).value_or(0));
}

bool IsDate(std::string_view text) {
  if (!HasShape(text, "0000-00-00")) return false;
  const std::chrono::year year(DigitsAt(text, 0, 4));
  return year >= std::chrono::year(1000) &&
         (year / DigitsAt(text, 5, 2) / DigitsAt(text, 8, 2)).ok();
}

bool IsDateTime(std::string_view text) {
  const auto [whole, fraction] = SplitAtPoint(text);
  return HasShape(whole, "0000-00-00 00:00:00") && IsDate(whole.substr(0, 10)) &&
         DigitsAt(whole, 11, 2) < 24 && DigitsAt(whole, 14, 2) < 60 &&
         DigitsAt(whole, 17, 2) < 60 &&
         (whole == text || (AllDigits(fraction) && fraction.size() <= kMaxSecondDigits));
}

}  // namespace

void TypeInference::Observe(std::string_view cell) {
  text_ = text_ && IsText(cell);
  boolean_ = boolean_ && (cell == "true" || cell == "false");
  integer_ = integer_ && IsInteger(cell);
  decimal_ = decimal_ && IsDecimal(cell);
  double_ = double_ && IsDouble(cell);
  date_ = date_ && IsDate(cell);
  datetime_ = datetime_ && IsDateTime(cell);

  const auto [whole, fraction] = SplitAtPoint(cell);
  bytes_.Observe(cell.size());
  whole_digits_.Observe(whole.size() - (whole.starts_with('-') ? 1 : 0));
  fraction_digits_.Observe(fraction.size());
}

TypeInference::Type TypeInference::InferType() const {
  if (text_) return {InferTextType()};
  if (bytes_.Fixed() && bytes_.max == 4) return {"INT", true};
  if (bytes_.Fixed() && bytes_.max == 8) return {"BIGINT", true};
  return {bytes_.max > kMaxShortBytes ? "LONGBLOB" : "BLOB", true};
}

std::string TypeInference::InferTextType() const {
  if (boolean_) return "BOOLEAN";
  if (integer_) return "BIGINT";
  if (date_) return "DATE";
  const std::size_t scale = fraction_digits_.max;
  if (datetime_) {
    // Sqoop cuts trailing zeros. If the fractions differ in length, the true precision is unknown.
    if (!fraction_digits_.Fixed()) return fmt::format("DATETIME({})", kMaxSecondDigits);
    return scale == 0 ? "DATETIME" : fmt::format("DATETIME({})", scale);
  }
  const std::size_t digits = whole_digits_.max + scale;
  const bool decimal = decimal_ && digits <= kMaxDecimalDigits && scale <= kMaxDecimalScale;
  // Text such as 1.25 fits both types. If every cell has the same number of decimals, the source
  // was probably a DECIMAL, and otherwise a DOUBLE.
  if (double_ && !(decimal && fraction_digits_.Fixed())) return "DOUBLE";
  if (decimal) {
    const bool fits_default = digits + kSpareDecimalDigits <= kDefaultDecimalDigits;
    return fmt::format("DECIMAL({},{})", fits_default ? kDefaultDecimalDigits : kMaxDecimalDigits,
                       scale);
  }
  return bytes_.max > kMaxShortBytes ? "LONGTEXT" : "TEXT";
}

}  // namespace coldbase::cells
