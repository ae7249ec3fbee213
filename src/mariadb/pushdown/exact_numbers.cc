#include "mariadb/pushdown/exact_numbers.h"

#include <fmt/format.h>

#include "table/codec/decimal.h"

namespace coldbase::mariadb {

Addend AddendOf(const table::Column& column) {
  if (column.is_integer()) {
    const __int128 zero = column.is_signed ? __int128{1} << (8 * column.record_bytes - 1) : 0;
    return [zero](std::uint64_t stored) { return stored - zero; };
  }
  if (column.type != table::SqlType::kDecimal || column.encoding != table::Encoding::kBigEndian)
    return nullptr;
  return [format = table::DecimalFormat(column.precision, column.scale)](std::uint64_t stored) {
    return format.Unscaled(stored);
  };
}

// By way of text, which gives it as many decimal places as a sum of the column's values has.
void ToDecimal(__int128 number, unsigned scale, my_decimal& decimal) {
  std::string text = fmt::format("{:+0{}}", number, scale + 2);
  if (scale > 0) text.insert(text.size() - scale, ".");
  char* end = text.data() + text.size();
  internal_str2dec(text.c_str(), &decimal, &end, 0);
}

}  // namespace coldbase::mariadb
