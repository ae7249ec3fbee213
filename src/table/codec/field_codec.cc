#include "table/codec/field_codec.h"

#include "table/codec/fingerprint.h"

namespace coldbase::table {
namespace {

// A record has room for a pointer of this size behind a blob's length, whatever the machine.
constexpr std::size_t kBlobPointerBytes = 8;

std::uint64_t GreatestInteger(std::size_t width) { return ~std::uint64_t{0} >> (64 - 8 * width); }

}  // namespace

FieldCodec::FieldCodec(const TableSpec& spec, std::size_t field)
    : encoding_(spec.column(field).encoding), offset_(spec.fields[field].offset) {
  const Column& column = spec.column(field);
  const FieldSpec& place = spec.fields[field];
  column_.kind = format::ColumnKind::kBytes;
  switch (encoding_) {
    case Encoding::kLittleEndian:
    case Encoding::kBigEndian:
    case Encoding::kFloat:
      width_ = column.record_bytes;
      limit_ = GreatestInteger(width_);
      // Even an UNSIGNED float has a sign bit. Big-endian values carry their sign in their order.
      if (encoding_ == Encoding::kFloat ||
          (encoding_ == Encoding::kLittleEndian && column.is_signed)) {
        sign_bit_ = std::uint64_t{1} << (8 * width_ - 1);
      }
      column_.kind = format::ColumnKind::kInteger;
      column_.width = static_cast<std::uint8_t>(width_);
      break;
    case Encoding::kPadded:
      padding_ = Padding(place.charset->traits());
      [[fallthrough]];
    case Encoding::kFixed:
      limit_ = column.record_bytes;
      break;
    case Encoding::kCounted:
      limit_ = column.length + (column.compressed ? 1 : 0);
      width_ = column.record_bytes - limit_;
      break;
    case Encoding::kBlob:
      width_ = column.record_bytes - kBlobPointerBytes;
      limit_ = GreatestInteger(width_);
      break;
  }
  fingerprint_ = FingerprintOf(column);
  if (place.null_bit == 0) return;

  column_.nullable = true;
  null_offset_ = place.null_offset;
  null_bit_ = place.null_bit;
  // InnoDB leaves the column's default value in the bytes of a NULL field, and
  // old_mode=COMPAT_5_1_CHECKSUM reads those bytes. So this codec does the same.
  null_image_ = spec.default_record.substr(offset_, column.record_bytes);
  if (encoding_ == Encoding::kCounted)
    null_image_.resize(width_ + LoadLittle(BytesOf(null_image_), width_));
  if (encoding_ == Encoding::kBlob) null_image_.assign(null_image_.size(), '\0');
}

std::uint64_t FieldCodec::FingerprintOf(const Column& column) const {
  Fingerprint facts;
  facts.Add(static_cast<std::uint64_t>(encoding_));
  if (encoding_ == Encoding::kPadded) return facts.Add(column.charset).Add(limit_).value();
  if (column.is_string()) return facts.Add(column.charset).Add(column.compressed ? 1 : 0).value();
  facts.Add(static_cast<std::uint64_t>(column.type)).Add(limit_).Add(sign_bit_);
  if (column.is_plugin_type()) facts.Add(column.type_name);
  if (column.is_temporal() || column.is_old_temporal() || column.type == SqlType::kDecimal)
    facts.Add(column.scale);
  return facts.value();
}

}  // namespace coldbase::table
