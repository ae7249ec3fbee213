#include "table/codec/key_part_codec.h"

#include <fmt/format.h>

#include <algorithm>

#include "table/codec/fingerprint.h"
#include "table/codec/record_bytes.h"
#include "table/codec/weight_writer.h"

namespace coldbase::table {
namespace {

// Whether the collation orders strings of varying length just as their bytes are ordered.
bool SortsBytewise(const Charset::Traits& charset) {
  return charset.sorts_by_code && !charset.pads && charset.min_bytes == 1;
}

}  // namespace

Result<KeyPartCodec> KeyPartCodec::For(const TableSpec& spec, const KeyPart& part, bool readable) {
  const Column& column = spec.column(part.field);
  KeyPartCodec codec(FieldCodec(spec, part.field));
  codec.image_size_ = part.bytes;
  codec.readable_ = readable;

  Status status;
  if (column.compressed || part.bytes == 0) {
    status = Fail(ErrorCode::kUnsupported, "it is compressed or has no length");
  } else if (column.is_string()) {
    status = codec.PrepareString(column, spec.fields[part.field].charset);
  } else if (part.bytes != column.record_bytes) {
    status = Fail(ErrorCode::kUnsupported, "its type has no prefixes; index the whole column");
  } else if (column.encoding == Encoding::kFloat) {
    codec.method_ = Method::kFloat;
  }
  if (!status)
    return WithContext(fmt::format("column `{}` cannot be in a key", column.name), status.error());
  codec.fingerprint_ = codec.FingerprintOf();
  return codec;
}

Status KeyPartCodec::PrepareString(const Column& column, std::shared_ptr<const Charset> charset) {
  charset_ = std::move(charset);
  const std::size_t characters = image_size_ / charset_->traits().max_bytes;
  if (field_.borrows() || image_size_ < column.length) {
    prefix_characters_ = std::max<std::size_t>(characters, 1);
  }
  const bool padded = column.encoding == Encoding::kPadded;
  if (column.charset == "binary" || (!padded && SortsBytewise(charset_->traits()))) return {};
  method_ = Method::kCollated;
  CB_ASSIGN(collation_, charset_->NewCollator(padded ? characters : 0));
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
    if (field_.encoding_ == Encoding::kPadded) value.bytes = field_.padding_.Strip(value.bytes);
  }
  return SortValue(value, scratch);
}

// A string is not cut to the part's number of characters here: a LIKE range fills the whole image
// with its least or greatest character, and InnoDB compares all of it.
format::Value KeyPartCodec::FromKey(const Byte* image, std::string& scratch) const {
  if (column().nullable && *image++ != 0) return format::Value::Null();
  switch (field_.encoding_) {
    case Encoding::kPadded:
      return SortValue(format::Value::Bytes(field_.padding_.Strip(ViewOf(image, image_size_))),
                       scratch);
    case Encoding::kCounted:
    case Encoding::kBlob: {
      const std::size_t size = std::min(LoadLittle(image, kKeyLengthBytes), image_size_);
      return SortValue(format::Value::Bytes(ViewOf(image + kKeyLengthBytes, size)), scratch);
    }
    default:
      return SortValue(field_.Decode(image), scratch);
  }
}

std::string_view KeyPartCodec::Prefix(std::string_view text) const {
  if (text.size() <= prefix_characters_) return text;
  return text.substr(0, charset_->PrefixBytes(text, prefix_characters_));
}

format::Value KeyPartCodec::SortValue(format::Value value, std::string& scratch) const {
  if (collation_) {
    scratch.clear();
    collation_->AppendSortValue(scratch, value.bytes);
    if (readable_) scratch = WeightWriter::Readable(scratch);
    return format::Value::Bytes(scratch);
  }
  // Negative zero is stored as the integer just below zero's. The two are equal as keys.
  if (method_ == Method::kFloat && value.integer == field_.sign_bit_ - 1) ++value.integer;
  return value;
}

}  // namespace coldbase::table
