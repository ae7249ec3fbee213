// One SQL column, between the server's record buffer and the format's values. See docs/types.md.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "base/result.h"
#include "format/schema.h"
#include "mariadb/codec/padding.h"
#include "mariadb/codec/record_bytes.h"
#include "mariadb/server.h"

namespace coldbase::mariadb {

// Lossless in both directions. It holds offsets and no pointers into a TABLE, so it serves every
// thread, and every buffer that is laid out as record[0].
class FieldCodec {
 public:
  // `field` belongs to a TABLE, and points into its record[0].
  static Result<FieldCodec> For(const Field& field);

  const format::Column& column() const { return column_; }

  // Stable, and different whenever stored values would be read differently. It does not depend on
  // the column's name, place, nullability or collation, nor on a VARCHAR's or BLOB's maximum size.
  std::uint64_t fingerprint() const { return fingerprint_; }

  // True if Write leaves a pointer to `value.bytes` in the record.
  bool borrows() const { return form_ == Form::kBlob; }

  // The value borrows from the record, or from the memory of its blob.
  format::Value Read(const uchar* record) const {
    if ((record[null_offset_] & null_bit_) != 0) return format::Value::Null();
    return Decode(record + offset_);
  }

  // Sets the field and its null bit. False if the column cannot hold the value; the field's own
  // bytes are then unspecified.
  bool Write(const format::Value& value, uchar* record) const {
    if (value.null) {
      record[null_offset_] |= null_bit_;
      std::memcpy(record + offset_, null_image_.data(), null_image_.size());
      return column_.nullable;
    }
    record[null_offset_] &= static_cast<uchar>(~null_bit_);
    return Encode(value, record + offset_);
  }

 private:
  friend class KeyPartCodec;

  // How the record holds the value.
  enum class Form : std::uint8_t {
    kLittleEndian,  // An integer, signed if `sign_bit_` is set.
    kBigEndian,     // Up to 8 bytes that compare bytewise.
    kFloat,         // IEEE 754, of 4 or 8 bytes.
    kFixed,         // More than 8 bytes that compare bytewise.
    kPadded,        // A string, then padding.
    kCounted,       // A length, then a string.
    kBlob,          // A length, then a pointer.
  };

  FieldCodec() = default;

  // False for a type that the engine does not know.
  bool ChooseForm(const Field& field);
  bool ChooseFixedForm(const Field& field);
  void SetForm(Form form, std::size_t width, std::uint64_t limit);
  void SetIntegerForm(Form form, std::size_t width, bool is_signed);
  std::string NullImage(const Field& field) const;
  std::uint64_t FingerprintOf(const Field& field) const;

  format::Value Decode(const uchar* bytes) const;
  bool Encode(const format::Value& value, uchar* bytes) const;

  Form form_ = Form::kLittleEndian;
  uchar null_bit_ = 0;  // Zero for NOT NULL.
  std::size_t null_offset_ = 0;
  std::size_t offset_ = 0;
  std::size_t width_ = 0;    // Bytes of the integer, or of the string's length.
  std::uint64_t limit_ = 0;  // The greatest integer, or the greatest size of the string.
  std::uint64_t sign_bit_ = 0;
  Padding padding_;
  std::string null_image_;  // What the field's bytes begin with when it is NULL.
  format::Column column_;
  std::uint64_t fingerprint_ = 0;
};

inline format::Value FieldCodec::Decode(const uchar* bytes) const {
  using format::Value;
  switch (form_) {
    case Form::kLittleEndian:
      return Value::Integer(LoadLittle(bytes, width_) ^ sign_bit_);
    case Form::kBigEndian:
      return Value::Integer(ReverseBytes(LoadLittle(bytes, width_), width_));
    case Form::kFloat: {
      const std::uint64_t bits = LoadLittle(bytes, width_);
      return Value::Integer(bits ^ ((bits & sign_bit_) != 0 ? limit_ : sign_bit_));
    }
    case Form::kFixed:
      return Value::Bytes(ViewOf(bytes, limit_));
    case Form::kPadded:
      return Value::Bytes(padding_.Strip(ViewOf(bytes, limit_)));
    case Form::kCounted:
      return Value::Bytes(ViewOf(bytes + width_, LoadLittle(bytes, width_)));
    case Form::kBlob:
      return Value::Bytes({LoadWord<const char*>(bytes + width_), LoadLittle(bytes, width_)});
  }
  __builtin_unreachable();
}

inline bool FieldCodec::Encode(const format::Value& value, uchar* bytes) const {
  const std::uint64_t integer = value.integer;
  const std::size_t size = value.bytes.size();
  if (integer > limit_ || size > limit_) return false;
  const char* text = size == 0 ? "" : value.bytes.data();
  switch (form_) {
    case Form::kLittleEndian:
      StoreLittle(bytes, integer ^ sign_bit_, width_);
      return true;
    case Form::kBigEndian:
      StoreLittle(bytes, ReverseBytes(integer, width_), width_);
      return true;
    case Form::kFloat:
      StoreLittle(bytes, integer ^ ((integer & sign_bit_) != 0 ? sign_bit_ : limit_), width_);
      return true;
    case Form::kFixed:
      std::memcpy(bytes, text, size);
      return size == limit_;
    case Form::kPadded:
      std::memcpy(bytes, text, size);
      return padding_.Fill(bytes + size, limit_ - size);
    case Form::kCounted:
      StoreLittle(bytes, size, width_);
      std::memcpy(bytes + width_, text, size);
      return true;
    case Form::kBlob:
      StoreLittle(bytes, size, width_);
      std::memcpy(bytes + width_, static_cast<const void*>(&text), sizeof text);
      return true;
  }
  __builtin_unreachable();
}

}  // namespace coldbase::mariadb
