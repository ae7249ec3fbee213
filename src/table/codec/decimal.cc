#include "table/codec/decimal.h"

#include <algorithm>
#include <array>
#include <optional>
#include <ranges>

#include "base/bytes.h"
#include "base/text.h"

namespace coldbase::table {
namespace {

constexpr std::uint32_t kGroupDigits = 9;
constexpr std::uint32_t kMaxPrecision = 81;
constexpr std::array<std::uint32_t, kGroupDigits + 1> kBytesForDigits{0, 1, 1, 2, 2, 3, 3, 4, 4, 4};

// The number `digits` times ten to the power of `exponent`.
struct ParsedNumber {
  bool negative = false;
  std::string digits;  // Without zeros at either end, so it is empty for zero.
  std::int64_t exponent = 0;
};

bool TakeSign(std::string_view& text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  return negative;
}

std::string_view TakeDigits(std::string_view& text) {
  const std::string_view digits(text.begin(), std::ranges::find_if_not(text, IsDigit));
  text.remove_prefix(digits.size());
  return digits;
}

std::optional<ParsedNumber> ParseNumber(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\n\v\f\r"), text.size()));
  ParsedNumber number{.negative = TakeSign(text)};
  number.digits = TakeDigits(text);
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    const std::string_view fraction = TakeDigits(text);
    number.digits += fraction;
    number.exponent = -std::ssize(fraction);
  }
  if (number.digits.empty()) return std::nullopt;
  if (text.starts_with('e') || text.starts_with('E')) {
    text.remove_prefix(1);
    const bool negative = TakeSign(text);
    const std::optional<std::int64_t> exponent = ParseInteger(TakeDigits(text));
    if (!exponent || *exponent > INT32_MAX) return std::nullopt;
    number.exponent += negative ? -*exponent : *exponent;
  }
  if (!text.empty()) return std::nullopt;

  const std::size_t significant = number.digits.find_last_not_of('0') + 1;
  if (significant == 0) return ParsedNumber();
  number.exponent += static_cast<std::int64_t>(number.digits.size() - significant);
  number.digits.resize(significant);
  number.digits.erase(0, number.digits.find_first_not_of('0'));
  return number;
}

}  // namespace

DecimalFormat::DecimalFormat(std::uint32_t precision, std::uint32_t scale)
    : precision_(std::min(precision, kMaxPrecision)), scale_(std::min(scale, precision_)) {
  const std::uint32_t whole = precision_ - scale_;
  std::vector<std::uint32_t> sizes{whole % kGroupDigits};
  sizes.insert(sizes.end(), whole / kGroupDigits + scale_ / kGroupDigits, kGroupDigits);
  sizes.push_back(scale_ % kGroupDigits);
  std::erase(sizes, 0);
  for (const std::uint32_t digits : std::views::reverse(sizes)) {
    Group group{.digits = digits, .bytes = kBytesForDigits.at(digits), .shift = 8 * bytes_};
    group.mask = (std::uint64_t{1} << (8 * group.bytes)) - 1;
    for (std::uint32_t i = 0; i < digits; ++i) group.radix *= 10;
    groups_.insert(groups_.begin(), group);
    bytes_ += group.bytes;
  }
}

bool DecimalFormat::AppendText(std::string& out, std::string_view binary) const {
  if (binary.empty() || binary.size() != bytes_) return false;
  const bool negative = IsNegative(binary);
  std::array<char, kMaxPrecision> digits{};
  ByteReader reader(binary);
  std::size_t end = 0;
  for (const Group& group : groups_) {
    std::uint64_t number = reader.Fixed(group.bytes) ^ (negative ? group.mask : 0);
    if (end == 0) number ^= group.mask / 2 + 1;
    if (number >= group.radix) return false;
    end += group.digits;
    for (std::size_t i = 1; i <= group.digits; ++i, number /= 10) {
      digits[end - i] = static_cast<char>('0' + number % 10);
    }
  }
  std::string_view whole(digits.data(), precision_ - scale_);
  whole.remove_prefix(std::min(whole.find_first_not_of('0'), whole.size()));
  if (negative) out += '-';
  out += whole.empty() ? "0" : whole;
  if (scale_ > 0) (out += '.').append(digits.data() + precision_ - scale_, scale_);
  return true;
}

bool DecimalFormat::Parse(std::string_view text, std::string& binary) const {
  std::optional<ParsedNumber> number = ParseNumber(text);
  if (!number) return false;
  std::string& digits = number->digits;
  const std::int64_t trailing_zeros = digits.empty() ? 0 : number->exponent + scale_;
  if (trailing_zeros < 0 || std::ssize(digits) + trailing_zeros > precision_) return false;
  digits.append(trailing_zeros, '0');
  digits.insert(0, precision_ - digits.size(), '0');

  binary.clear();
  std::string_view rest = digits;
  for (const Group& group : groups_) {
    const std::uint64_t value = ParseInteger(rest.substr(0, group.digits)).value_or(0);
    rest.remove_prefix(group.digits);
    AppendFixed(binary, value ^ (number->negative ? group.mask : 0), group.bytes);
  }
  binary.front() = static_cast<char>(binary.front() ^ 0x80);
  return true;
}

}  // namespace coldbase::table
