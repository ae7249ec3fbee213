// Integers, YEAR, BIT, FLOAT, DOUBLE and DECIMAL as cells.
#include <fmt/format.h>

#include <bit>
#include <charconv>
#include <cmath>

#include "base/bytes.h"
#include "cells/java_number.h"
#include "mariadb/cells/cell_form.h"
#include "mariadb/codec/record_bytes.h"

namespace coldbase::mariadb {
namespace {

using format::Value;

template <typename Number>
std::optional<Number> ParseWhole(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

bool IsUnsigned(const Field& field) { return (field.flags & UNSIGNED_FLAG) != 0; }

class IntegerForm final : public CellForm {
 public:
  IntegerForm(const Field& field, const cells::Slot& slot, bool mapped)
      : binary_width_(slot.binary ? BinaryWidth(field) : 0),
        boolean_(field.field_length == 1 &&
                 (field.real_type() == MYSQL_TYPE_TINY || field.real_type() == MYSQL_TYPE_BIT)),
        spells_boolean_(boolean_ && mapped),
        padded_digits_(mapped && (field.flags & ZEROFILL_FLAG) != 0 ? field.field_length : 0) {
    const bool bit = field.real_type() == MYSQL_TYPE_BIT;
    const std::uint32_t bits = bit ? field.field_length : 8 * field.pack_length();
    greatest_ = UINT64_MAX >> (64 - bits);
    zero_ = bit || IsUnsigned(field) ? 0 : std::uint64_t{1} << (bits - 1);
  }

  std::optional<std::string_view> ToCell(const Value& value, std::string& scratch) const override {
    const std::uint64_t number = value.integer - zero_;
    if (binary_width_ != 0) {
      AppendFixed(scratch, number, binary_width_);
      return scratch;
    }
    if (spells_boolean_ && number <= 1) return number == 1 ? "true" : "false";
    const fmt::format_int digits =
        zero_ != 0 ? fmt::format_int(static_cast<std::int64_t>(number)) : fmt::format_int(number);
    if (digits.size() < padded_digits_) scratch.assign(padded_digits_ - digits.size(), '0');
    return scratch.append(digits.data(), digits.size());
  }

  std::optional<Value> FromCell(std::string_view cell, std::string& /*scratch*/) const override {
    const std::optional<std::uint64_t> number =
        binary_width_ != 0 ? FromBinary(cell) : FromDigits(cell);
    if (!number || *number + zero_ > greatest_) return std::nullopt;
    return Value::Integer(*number + zero_);
  }

 private:
  // Both give a negative number in two's complement.
  std::optional<std::uint64_t> FromBinary(std::string_view cell) const {
    if (cell.size() != binary_width_) return std::nullopt;
    // Java's Bytes.toBytes(true).
    if (spells_boolean_ && cell == "\xFF" && zero_ == 0 && greatest_ == 1) return 1;
    const std::uint64_t sign = zero_ == 0 ? 0 : std::uint64_t{1} << (8 * binary_width_ - 1);
    return (ByteReader(cell).Fixed(binary_width_) ^ sign) - sign;
  }
  std::optional<std::uint64_t> FromDigits(std::string_view cell) const {
    if (boolean_ && (cell == "true" || cell == "false")) return cell == "true" ? 1 : 0;
    if (zero_ == 0) return ParseWhole<std::uint64_t>(cell);
    return ParseWhole<std::int64_t>(cell);
  }

  const std::uint32_t binary_width_;
  const bool boolean_;
  const bool spells_boolean_;
  const std::size_t padded_digits_;
  std::uint64_t greatest_ = 0;
  std::uint64_t zero_ = 0;  // As it is stored.
};

class YearForm final : public CellForm {
 public:
  std::optional<std::string_view> ToCell(const Value& value, std::string& scratch) const override {
    return scratch = std::to_string(value.integer == 0 ? 0 : kBase + value.integer);
  }
  std::optional<Value> FromCell(std::string_view cell, std::string& /*scratch*/) const override {
    const auto year = ParseWhole<std::uint64_t>(cell);
    if (!year || (*year != 0 && *year <= kBase)) return std::nullopt;
    return Value::Integer(*year == 0 ? 0 : *year - kBase);
  }

 private:
  static constexpr std::uint64_t kBase = 1900;
};

template <typename Real, typename Bits>
class RealForm final : public CellForm {
 public:
  RealForm(const Field& field, const cells::Slot& slot)
      : binary_(slot.binary), unsigned_(IsUnsigned(field)) {}

  std::optional<std::string_view> ToCell(const Value& value, std::string& scratch) const override {
    const auto stored = static_cast<Bits>(value.integer);
    const Bits bits = (stored & kSign) != 0 ? stored ^ kSign : ~stored;
    if (binary_) {
      AppendFixed(scratch, bits, sizeof bits);
    } else {
      cells::AppendJavaNumber(scratch, std::bit_cast<Real>(bits));
    }
    return scratch;
  }

  std::optional<Value> FromCell(std::string_view cell, std::string& /*scratch*/) const override {
    if (binary_ && cell.size() != sizeof(Bits)) return std::nullopt;
    const std::optional<Real> number =
        binary_ ? std::bit_cast<Real>(static_cast<Bits>(ByteReader(cell).Fixed(sizeof(Bits))))
                : ParseWhole<Real>(cell);
    if (!number || !std::isfinite(*number) || (unsigned_ && *number < 0)) return std::nullopt;
    const auto bits = std::bit_cast<Bits>(*number);
    return Value::Integer((bits & kSign) != 0 ? static_cast<Bits>(~bits) : bits ^ kSign);
  }

 private:
  static constexpr Bits kSign = Bits{1} << (8 * sizeof(Bits) - 1);
  const bool binary_;
  const bool unsigned_;
};

class DecimalForm final : public CellForm {
 public:
  explicit DecimalForm(const Field_new_decimal& field)
      : precision_(field.precision),
        scale_(field.decimals()),
        bytes_(field.pack_length()),
        unsigned_(IsUnsigned(field)) {}

  std::optional<std::string_view> ToCell(const Value& value, std::string& scratch) const override {
    std::string image(value.bytes);
    if (bytes_ <= sizeof value.integer) AppendFixed(image, value.integer, bytes_);
    my_decimal number;
    int size = DECIMAL_MAX_STR_LENGTH + 1;
    scratch.resize(size);
    if (bin2decimal(BytesOf(image), &number, precision_, scale_) != 0 ||
        decimal2string(&number, scratch.data(), &size, 0, 0, '0') != 0) {
      return std::nullopt;
    }
    return std::string_view(scratch).substr(0, size);
  }

  std::optional<Value> FromCell(std::string_view cell, std::string& scratch) const override {
    my_decimal number;
    char* end = const_cast<char*>(cell.data() + cell.size());  // The parser only reads.
    if (cell.empty() || string2decimal(cell.data(), &number, &end) != 0 ||
        end != cell.data() + cell.size() ||
        (number.frac > scale_ && decimal_actual_fraction(&number) > scale_) ||
        (unsigned_ && number.sign())) {
      return std::nullopt;
    }
    scratch.resize(bytes_);
    if (decimal2bin(&number, reinterpret_cast<uchar*>(scratch.data()), precision_, scale_) ==
        E_DEC_OVERFLOW)
      return std::nullopt;
    return bytes_ <= sizeof(std::uint64_t) ? Value::Integer(ByteReader(scratch).Fixed(bytes_))
                                           : Value::Bytes(scratch);
  }

 private:
  const decimal_digits_t precision_;
  const decimal_digits_t scale_;
  const std::size_t bytes_;
  const bool unsigned_;
};

}  // namespace

std::uint32_t BinaryWidth(const Field& field) {
  switch (field.real_type()) {
    case MYSQL_TYPE_BIT:
      return field.field_length == 1 ? 1 : 0;
    case MYSQL_TYPE_TINY:
    case MYSQL_TYPE_SHORT:
    case MYSQL_TYPE_INT24:
    case MYSQL_TYPE_LONG:
    case MYSQL_TYPE_LONGLONG:
    case MYSQL_TYPE_FLOAT:
    case MYSQL_TYPE_DOUBLE:
      return std::bit_ceil(field.pack_length());
    default:
      return 0;
  }
}

std::unique_ptr<CellForm> NumberForm(const Field& field, const cells::Slot& slot, bool mapped) {
  switch (field.real_type()) {
    case MYSQL_TYPE_YEAR:
      return std::make_unique<YearForm>();
    case MYSQL_TYPE_FLOAT:
      return std::make_unique<RealForm<float, std::uint32_t>>(field, slot);
    case MYSQL_TYPE_DOUBLE:
      return std::make_unique<RealForm<double, std::uint64_t>>(field, slot);
    case MYSQL_TYPE_NEWDECIMAL:
      return std::make_unique<DecimalForm>(static_cast<const Field_new_decimal&>(field));
    default:
      if (field.real_type() != MYSQL_TYPE_BIT && BinaryWidth(field) == 0) return nullptr;
      return std::make_unique<IntegerForm>(field, slot, mapped);
  }
}

}  // namespace coldbase::mariadb
