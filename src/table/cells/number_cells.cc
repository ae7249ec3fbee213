// Integers, YEAR, BIT, FLOAT, DOUBLE and DECIMAL as cells.
#include <fmt/format.h>

#include <bit>
#include <charconv>
#include <cmath>

#include "base/bytes.h"
#include "cells/java_number.h"
#include "table/cells/cell_format.h"
#include "table/codec/decimal.h"

namespace coldbase::table {
namespace {

using format::Value;

template <typename Number>
std::optional<Number> ParseWhole(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

class IntegerCell final : public CellFormat {
 public:
  IntegerCell(const Column& column, const cells::Slot& slot, bool mapped)
      : binary_width_(slot.binary ? BinaryWidth(column) : 0),
        boolean_(column.length == 1 &&
                 (column.type == SqlType::kTinyInt || column.type == SqlType::kBit)),
        spells_boolean_(boolean_ && mapped),
        padded_digits_(mapped && column.zerofill ? column.length : 0) {
    const bool bit = column.type == SqlType::kBit;
    const std::uint32_t bits = bit ? column.length : 8 * column.record_bytes;
    greatest_ = UINT64_MAX >> (64 - bits);
    zero_ = bit || !column.is_signed ? 0 : std::uint64_t{1} << (bits - 1);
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
  // FromBinary and FromDigits return a negative number in two's complement.
  std::optional<std::uint64_t> FromBinary(std::string_view cell) const {
    if (cell.size() != binary_width_) return std::nullopt;
    // Java's Bytes.toBytes(true) gives this byte.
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
  std::uint64_t zero_ = 0;  // The stored integer that stands for zero.
};

class YearCell final : public CellFormat {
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
class RealCell final : public CellFormat {
 public:
  RealCell(const Column& column, const cells::Slot& slot)
      : binary_(slot.binary), unsigned_(!column.is_signed) {}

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

class DecimalCell final : public CellFormat {
 public:
  explicit DecimalCell(const Column& column)
      : format_(column.precision, column.scale), unsigned_(!column.is_signed) {}

  std::optional<std::string_view> ToCell(const Value& value, std::string& scratch) const override {
    std::string binary(value.bytes);
    if (stored_as_integer()) AppendFixed(binary, value.integer, format_.bytes());
    if (!format_.AppendText(scratch, binary)) return std::nullopt;
    return scratch;
  }

  std::optional<Value> FromCell(std::string_view cell, std::string& scratch) const override {
    if (!format_.Parse(cell, scratch) || (unsigned_ && DecimalFormat::IsNegative(scratch)))
      return std::nullopt;
    return stored_as_integer() ? Value::Integer(ByteReader(scratch).Fixed(format_.bytes()))
                               : Value::Bytes(scratch);
  }

 private:
  bool stored_as_integer() const { return format_.bytes() <= sizeof(std::uint64_t); }

  const DecimalFormat format_;
  const bool unsigned_;
};

}  // namespace

std::uint32_t BinaryWidth(const Column& column) {
  switch (column.type) {
    case SqlType::kBit:
      return column.length == 1 ? 1 : 0;
    case SqlType::kTinyInt:
    case SqlType::kSmallInt:
    case SqlType::kMediumInt:
    case SqlType::kInt:
    case SqlType::kBigInt:
    case SqlType::kFloat:
    case SqlType::kDouble:
      return std::bit_ceil(column.record_bytes);
    default:
      return 0;
  }
}

std::unique_ptr<CellFormat> NewNumberCell(const Column& column, const cells::Slot& slot,
                                          bool mapped) {
  switch (column.type) {
    case SqlType::kYear:
      return std::make_unique<YearCell>();
    case SqlType::kFloat:
      return std::make_unique<RealCell<float, std::uint32_t>>(column, slot);
    case SqlType::kDouble:
      return std::make_unique<RealCell<double, std::uint64_t>>(column, slot);
    case SqlType::kDecimal:
      return std::make_unique<DecimalCell>(column);
    default:
      if (column.type != SqlType::kBit && BinaryWidth(column) == 0) return nullptr;
      return std::make_unique<IntegerCell>(column, slot, mapped);
  }
}

}  // namespace coldbase::table
