#include "mariadb/codec/key_part_codec.h"

#include <fmt/format.h>

#include <algorithm>

#include "mariadb/codec/fingerprint.h"
#include "mariadb/codec/record_bytes.h"

namespace coldbase::mariadb {
namespace {

// Whether the collation orders strings of varying length just as their bytes are ordered.
bool SortsBytewise(const CHARSET_INFO& charset) {
  constexpr uint kFlags = MY_CS_BINSORT | MY_CS_NOPAD;
  return (charset.state & kFlags) == kFlags && charset.mbminlen == 1;
}

}  // namespace

Result<KeyPartCodec> KeyPartCodec::For(const KEY_PART_INFO& part, bool readable) {
  using Form = FieldCodec::Form;
  // A prefix part points at a shortened copy of its field.
  const Field& field = *part.field->table->field[part.field->field_index];
  CB_ASSIGN(FieldCodec field_codec, FieldCodec::For(field));
  KeyPartCodec codec(std::move(field_codec));
  codec.image_size_ = part.length;
  codec.readable_ = readable;

  const Form form = codec.field_.form_;
  Status status;
  if (field.compression_method() != nullptr || part.length == 0) {
    status = Fail(ErrorCode::kUnsupported, "it is compressed or has no length");
  } else if (form == Form::kPadded || form == Form::kCounted || form == Form::kBlob) {
    status = codec.PrepareString(field);
  } else if (part.length != field.pack_length()) {
    status = Fail(ErrorCode::kUnsupported, "its type has no prefixes; index the whole column");
  } else if (form == Form::kFloat) {
    codec.method_ = Method::kFloat;
  }
  if (!status) {
    return Within(fmt::format("column `{}` cannot be in a key", field.field_name.str),
                  status.error());
  }
  codec.fingerprint_ = codec.FingerprintOf();
  return codec;
}

Status KeyPartCodec::PrepareString(const Field& field) {
  charset_ = field.charset();
  const std::size_t characters = image_size_ / charset_->mbmaxlen;
  if (field_.borrows() || image_size_ < field.field_length) {
    prefix_characters_ = std::max<std::size_t>(characters, 1);
  }
  const bool padded = field_.form_ == FieldCodec::Form::kPadded;
  if (field.binary() || (!padded && SortsBytewise(*charset_))) return {};

  method_ = Method::kCollated;
  CB_ASSIGN(collation_, Collation::For(*charset_, padded ? characters : 0));
  return {};
}

std::uint64_t KeyPartCodec::FingerprintOf() const {
  return Fingerprint()
      .Add(field_.fingerprint())
      .Add(static_cast<std::uint64_t>(method_))
      .Add(prefix_characters_)
      .Add(collation_ ? collation_->fingerprint() : 0)
      .value();
}

format::Value KeyPartCodec::FromField(format::Value value, std::string& scratch) const {
  if (!covers_field()) {
    value.bytes = Prefix(value.bytes);
    if (field_.form_ == FieldCodec::Form::kPadded) value.bytes = field_.padding_.Strip(value.bytes);
  }
  return SortValue(value, scratch);
}

// A string is not cut to the part's number of characters here: a LIKE range fills the whole image
// with its least or greatest character, and InnoDB compares all of it.
format::Value KeyPartCodec::FromKey(const uchar* image, std::string& scratch) const {
  if (column().nullable && *image++ != 0) return format::Value::Null();
  switch (field_.form_) {
    case FieldCodec::Form::kPadded:
      return SortValue(format::Value::Bytes(field_.padding_.Strip(ViewOf(image, image_size_))),
                       scratch);
    case FieldCodec::Form::kCounted:
    case FieldCodec::Form::kBlob: {
      const std::size_t size = std::min(LoadLittle(image, HA_KEY_BLOB_LENGTH), image_size_);
      return SortValue(format::Value::Bytes(ViewOf(image + HA_KEY_BLOB_LENGTH, size)), scratch);
    }
    default:
      return SortValue(field_.Decode(image), scratch);
  }
}

std::string_view KeyPartCodec::Prefix(std::string_view text) const {
  if (text.size() <= prefix_characters_) return text;
  return text.substr(0,
                     charset_->charpos(text.data(), text.data() + text.size(), prefix_characters_));
}

format::Value KeyPartCodec::SortValue(format::Value value, std::string& scratch) const {
  if (collation_) {
    scratch.clear();
    collation_->AppendSortValue(scratch, value.bytes);
    if (readable_) scratch = WeightWriter::Readable(scratch);
    return format::Value::Bytes(scratch);
  }
  // Negative zero is stored just below zero, and is the same key.
  if (method_ == Method::kFloat && value.integer == field_.sign_bit_ - 1) ++value.integer;
  return value;
}

}  // namespace coldbase::mariadb
