// Converts one SQL column between the server's record buffer and format::Value. See docs/types.md.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "base/result.h"
#include "format/schema.h"
#include "table/codec/padding.h"
#include "table/codec/record_bytes.h"
#include "table/schema/table_spec.h"

namespace coldbase::table {

// The conversion is lossless in both directions. A codec holds offsets and no pointers, so it
// serves every thread and every record of the table.
class FieldCodec {
 public:
  FieldCodec(const TableSpec& spec, std::size_t field);

  const format::Column& column() const { return column_; }

  // A stable hash that changes whenever stored values would be read differently. It does not depend
  // on the column's name, position, nullability or collation, nor on a VARCHAR's or BLOB's maximum
  // size.
  std::uint64_t fingerprint() const { return fingerprint_; }

  // True if Write leaves a pointer to `value.bytes` in the record.
  bool borrows() const { return encoding_ == Encoding::kBlob; }

  // The value borrows from the record, or from the memory of its blob.
  format::Value Read(const Byte* record) const {
    if ((record[null_offset_] & null_bit_) != 0) return format::Value::Null();
    return Decode(record + offset_);
  }

  // Sets the field and its null bit. Returns false if the column cannot hold the value, and the
  // field's bytes are then unspecified.
  bool Write(const format::Value& value, Byte* record) const {
    if (value.null) {
      record[null_offset_] |= null_bit_;
      std::memcpy(record + offset_, null_image_.data(), null_image_.size());
      return column_.nullable;
    }
    record[null_offset_] &= static_cast<Byte>(~null_bit_);
    return Encode(value, record + offset_);
  }

 private:
  friend class KeyPartCodec;

  std::uint64_t FingerprintOf(const Column& column) const;

  format::Value Decode(const Byte* bytes) const;
  bool Encode(const format::Value& value, Byte* bytes) const;

  Encoding encoding_ = Encoding::kLittleEndian;
  Byte null_bit_ = 0;  // Zero for NOT NULL.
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

inline format::Value FieldCodec::Decode(const Byte* bytes) const {
  using format::Value;
  switch (encoding_) {
    case Encoding::kLittleEndian:
      return Value::Integer(LoadLittle(bytes, width_) ^ sign_bit_);
    case Encoding::kBigEndian:
      return Value::Integer(ReverseBytes(LoadLittle(bytes, width_), width_));
    case Encoding::kFloat: {
      const std::uint64_t bits = LoadLittle(bytes, width_);
      return Value::Integer(bits ^ ((bits & sign_bit_) != 0 ? limit_ : sign_bit_));
    }
    case Encoding::kFixed:
      return Value::Bytes(ViewOf(bytes, limit_));
    case Encoding::kPadded:
      return Value::Bytes(padding_.Strip(ViewOf(bytes, limit_)));
    case Encoding::kCounted:
      return Value::Bytes(ViewOf(bytes + width_, LoadLittle(bytes, width_)));
    case Encoding::kBlob:
      return Value::Bytes({LoadWord<const char*>(bytes + width_), LoadLittle(bytes, width_)});
  }
  __builtin_unreachable();
}

inline bool FieldCodec::Encode(const format::Value& value, Byte* bytes) const {
  const std::uint64_t integer = value.integer;
  const std::size_t size = value.bytes.size();
  if (integer > limit_ || size > limit_) return false;
  const char* text = size == 0 ? "" : value.bytes.data();
  switch (encoding_) {
    case Encoding::kLittleEndian:
      StoreLittle(bytes, integer ^ sign_bit_, width_);
      return true;
    case Encoding::kBigEndian:
      StoreLittle(bytes, ReverseBytes(integer, width_), width_);
      return true;
    case Encoding::kFloat:
      StoreLittle(bytes, integer ^ ((integer & sign_bit_) != 0 ? sign_bit_ : limit_), width_);
      return true;
    case Encoding::kFixed:
      std::memcpy(bytes, text, size);
      return size == limit_;
    case Encoding::kPadded:
      std::memcpy(bytes, text, size);
      return padding_.Fill(bytes + size, limit_ - size);
    case Encoding::kCounted:
      StoreLittle(bytes, size, width_);
      std::memcpy(bytes + width_, text, size);
      return true;
    case Encoding::kBlob:
      StoreLittle(bytes, size, width_);
      std::memcpy(bytes + width_, static_cast<const void*>(&text), sizeof text);
      return true;
  }
  __builtin_unreachable();
}

}  // namespace coldbase::table
