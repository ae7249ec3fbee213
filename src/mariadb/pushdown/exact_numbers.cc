#include "mariadb/pushdown/exact_numbers.h"

#include <fmt/format.h>

#include <array>
#include <vector>

namespace coldbase::mariadb {
namespace {

constexpr unsigned kGroupDigits = 9;

// The server stores a DECIMAL as big-endian groups of up to nine digits, whole ones nearest to the
// point. The top bit is set, and a negative number then has every bit inverted.
Addend DecimalAddend(unsigned precision, unsigned scale, std::size_t width) {
  struct Group {
    std::size_t shift = 0;
    std::uint64_t mask = 0;
    std::uint64_t radix = 1;
  };
  constexpr std::array<std::size_t, kGroupDigits + 1> kBytesForDigits{0, 1, 1, 2, 2, 3, 3, 4, 4, 4};
  const unsigned whole = precision - scale;
  std::vector<unsigned> sizes{whole % kGroupDigits};
  sizes.insert(sizes.end(), whole / kGroupDigits + scale / kGroupDigits, kGroupDigits);
  sizes.push_back(scale % kGroupDigits);
  std::erase(sizes, 0);

  std::vector<Group> groups;
  std::size_t shift = 8 * width;
  for (const unsigned digits : sizes) {
    const std::size_t bits = 8 * kBytesForDigits.at(digits);
    shift -= bits;
    groups.push_back({shift, (std::uint64_t{1} << bits) - 1, log_10_int[digits]});
  }
  return [groups, top = std::uint64_t{1} << (8 * width - 1)](std::uint64_t stored) -> __int128 {
    const bool negative = (stored & top) == 0;
    const std::uint64_t bits = (negative ? ~stored : stored) ^ top;
    std::uint64_t size = 0;
    for (const Group& group : groups)
      size = size * group.radix + (bits >> group.shift & group.mask);
    return negative ? -__int128{size} : size;
  };
}

}  // namespace

Addend AddendOf(const Field& field, const FieldCodec& codec) {
  if (codec.column().kind != format::ColumnKind::kInteger) return nullptr;
  const std::size_t width = codec.column().width;
  switch (field.real_type()) {
    case MYSQL_TYPE_TINY:
    case MYSQL_TYPE_SHORT:
    case MYSQL_TYPE_INT24:
    case MYSQL_TYPE_LONG:
    case MYSQL_TYPE_LONGLONG: {
      const __int128 zero = field.is_unsigned() ? 0 : __int128{1} << (8 * width - 1);
      return [zero](std::uint64_t stored) { return stored - zero; };
    }
    case MYSQL_TYPE_NEWDECIMAL:
      return DecimalAddend(static_cast<const Field_new_decimal&>(field).precision, field.decimals(),
                           width);
    default:
      return nullptr;
  }
}

// By way of text, which gives it as many decimal places as a sum of the column's values has.
void ToDecimal(__int128 number, unsigned scale, my_decimal& decimal) {
  std::string text = fmt::format("{:+0{}}", number, scale + 2);
  if (scale > 0) text.insert(text.size() - scale, ".");
  char* end = text.data() + text.size();
  internal_str2dec(text.c_str(), &decimal, &end, 0);
}

}  // namespace coldbase::mariadb
