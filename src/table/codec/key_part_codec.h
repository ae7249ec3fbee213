// Converts one part of an SQL key to a sort value, which sorts the way InnoDB sorts the part. See
// docs/types.md.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "base/result.h"
#include "format/schema.h"
#include "table/codec/field_codec.h"
#include "table/schema/table_spec.h"

namespace coldbase::table {

// In a key buffer, a string of varying length is prefixed by its length in this many bytes.
inline constexpr std::size_t kKeyLengthBytes = 2;

// Sort values compare as unsigned integers or bytewise, and are equal exactly when InnoDB finds the
// parts equal. Direction and the place of NULL are left to format/key.h. Like a FieldCodec, it
// serves every thread and every record buffer.
class KeyPartCodec {
 public:
  // With `readable`, the weights of ASCII text look like that text.
  static Result<KeyPartCodec> For(const TableSpec& spec, const KeyPart& part, bool readable);

  // True when the sort value is what the column's FieldCodec reads, so it need not be stored.
  bool is_field_value() const { return method_ == Method::kPlain && covers_field(); }

  // False for a prefix part.
  bool covers_field() const { return prefix_characters_ == 0; }

  // The part's size in the server's key buffers, including its null byte and its length.
  std::size_t image_bytes() const {
    const bool counted =
        field_.encoding_ == Encoding::kCounted || field_.encoding_ == Encoding::kBlob;
    return (column().nullable ? 1 : 0) + (counted ? kKeyLengthBytes : 0) + image_size_;
  }
  // The column that holds the sort value.
  const format::Column& column() const { return field_.column(); }

  // A stable hash that changes whenever sort values would be computed differently.
  std::uint64_t fingerprint() const { return fingerprint_; }

  // The value borrows from the record, its blob or `scratch`, which is overwritten.
  format::Value FromRecord(const Byte* record, std::string& scratch) const {
    return FromValue(field_.Read(record), scratch);
  }
  // The same for a value as the column's FieldCodec reads it.
  format::Value FromValue(const format::Value& value, std::string& scratch) const {
    return is_field_value() || value.null ? value : FromField(value, scratch);
  }

  // `image` is this part's slice of a server key buffer, from its null byte if it has one. The
  // value borrows from `image` or `scratch`, which is overwritten.
  format::Value FromKey(const Byte* image, std::string& scratch) const;

 private:
  enum class Method : std::uint8_t { kPlain, kFloat, kCollated };

  explicit KeyPartCodec(FieldCodec field) : field_(std::move(field)) {}

  Status PrepareString(const Column& column, std::shared_ptr<const Charset> charset);
  std::uint64_t FingerprintOf() const;

  format::Value FromField(format::Value value, std::string& scratch) const;
  std::string_view Prefix(std::string_view text) const;
  format::Value SortValue(format::Value value, std::string& scratch) const;

  FieldCodec field_;
  Method method_ = Method::kPlain;
  bool readable_ = false;
  std::size_t image_size_ = 0;         // In a key buffer, without the null byte and the length.
  std::size_t prefix_characters_ = 0;  // Zero for the whole field.
  std::shared_ptr<const Charset> charset_;
  std::shared_ptr<const Collator> collation_;
  std::uint64_t fingerprint_ = 0;
};

}  // namespace coldbase::table
