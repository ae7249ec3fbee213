#include "mariadb/codec/field_codec.h"

#include <fmt/format.h>

#include "mariadb/codec/fingerprint.h"

namespace coldbase::mariadb {
namespace {

constexpr std::size_t kMaxIntegerWidth = 8;

std::uint64_t GreatestInteger(std::size_t width) { return ~std::uint64_t{0} >> (64 - 8 * width); }

std::string_view TypeName(const Field& field) { return field.type_handler()->name().ptr(); }

// INET4, INET6 and UUID report the same type as CHAR and BINARY do.
bool IsCharOrBinary(const Field& field) {
  return field.binary() || field.key_type() == HA_KEYTYPE_TEXT;
}

}  // namespace

Result<FieldCodec> FieldCodec::For(const Field& field) {
  FieldCodec codec;
  if (!codec.ChooseForm(field)) {
    return Fail(ErrorCode::kUnsupported,
                fmt::format("column `{}` has a form of type {} that cannot be stored; convert it "
                            "with ALTER TABLE ... MODIFY first",
                            field.field_name.str, TypeName(field)));
  }
  codec.offset_ = field.offset(field.table->record[0]);
  if (field.real_maybe_null()) {
    codec.column_.nullable = true;
    codec.null_offset_ = field.null_offset();
    codec.null_bit_ = field.null_bit;
    codec.null_image_ = codec.NullImage(field);
  }
  codec.fingerprint_ = codec.FingerprintOf(field);
  return codec;
}

bool FieldCodec::ChooseForm(const Field& field) {
  const std::size_t size = field.pack_length();
  switch (field.real_type()) {
    case MYSQL_TYPE_STRING:
      if (!IsCharOrBinary(field)) return ChooseFixedForm(field);
      SetForm(Form::kPadded, 0, size);
      padding_ = Padding(*field.charset());
      return true;
    case MYSQL_TYPE_VARCHAR:
      SetForm(Form::kCounted, size - field.field_length, field.field_length);
      return true;
    case MYSQL_TYPE_TINY_BLOB:
    case MYSQL_TYPE_BLOB:
    case MYSQL_TYPE_MEDIUM_BLOB:
    case MYSQL_TYPE_LONG_BLOB:
    case MYSQL_TYPE_GEOMETRY: {
      const std::size_t width = size - portable_sizeof_char_ptr;
      SetForm(Form::kBlob, width, GreatestInteger(width));
      return true;
    }
    case MYSQL_TYPE_DECIMAL:  // The text form of MySQL 4.
    case MYSQL_TYPE_NULL:
      return false;
    default:
      return ChooseFixedForm(field);
  }
}

// The key type is the server's own statement of how a field's bytes compare.
bool FieldCodec::ChooseFixedForm(const Field& field) {
  const std::size_t size = field.pack_length();
  switch (field.key_type()) {
    case HA_KEYTYPE_INT8:
    case HA_KEYTYPE_SHORT_INT:
    case HA_KEYTYPE_INT24:
    case HA_KEYTYPE_LONG_INT:
    case HA_KEYTYPE_LONGLONG:
      SetIntegerForm(Form::kLittleEndian, size, /*is_signed=*/true);
      return true;
    case HA_KEYTYPE_USHORT_INT:
    case HA_KEYTYPE_UINT24:
    case HA_KEYTYPE_ULONG_INT:
    case HA_KEYTYPE_ULONGLONG:
      SetIntegerForm(Form::kLittleEndian, size, /*is_signed=*/false);
      return true;
    case HA_KEYTYPE_FLOAT:
    case HA_KEYTYPE_DOUBLE:
      SetIntegerForm(Form::kFloat, size, /*is_signed=*/true);
      return true;
    case HA_KEYTYPE_BINARY:
      if (size == 0 || size > kMaxIntegerWidth) {
        SetForm(Form::kFixed, 0, size);
      } else {
        SetIntegerForm(Form::kBigEndian, size, /*is_signed=*/false);
      }
      return true;
    default:
      return false;
  }
}

void FieldCodec::SetForm(Form form, std::size_t width, std::uint64_t limit) {
  form_ = form;
  width_ = width;
  limit_ = limit;
  column_.kind = format::ColumnKind::kBytes;
}

void FieldCodec::SetIntegerForm(Form form, std::size_t width, bool is_signed) {
  SetForm(form, width, GreatestInteger(width));
  sign_bit_ = is_signed ? std::uint64_t{1} << (8 * width - 1) : 0;
  column_.kind = format::ColumnKind::kInteger;
  column_.width = static_cast<std::uint8_t>(width);
}

// InnoDB leaves the column's default under a NULL, and old_mode=COMPAT_5_1_CHECKSUM reads it.
std::string FieldCodec::NullImage(const Field& field) const {
  const uchar* bytes = field.table->s->default_values + offset_;
  std::string image(ViewOf(bytes, field.pack_length()));
  if (form_ == Form::kCounted) image.resize(width_ + LoadLittle(bytes, width_));
  if (form_ == Form::kBlob) image.assign(image.size(), '\0');
  return image;
}

std::uint64_t FieldCodec::FingerprintOf(const Field& field) const {
  Fingerprint facts;
  facts.Add(static_cast<std::uint64_t>(form_));
  switch (form_) {
    case Form::kPadded:
      return facts.Add(field.charset()->cs_name.str).Add(limit_).value();
    case Form::kCounted:
    case Form::kBlob:
      facts.Add(field.charset()->cs_name.str);
      return facts.Add(field.compression_method() != nullptr ? 1 : 0).value();
    default:
      facts.Add(field.real_type()).Add(limit_).Add(sign_bit_);
  }
  if (field.real_type() == MYSQL_TYPE_STRING) facts.Add(TypeName(field));
  if (field.cmp_type() == TIME_RESULT) facts.Add(field.decimals());
  if (field.real_type() == MYSQL_TYPE_NEWDECIMAL) facts.Add(field.decimals());
  return facts.value();
}

}  // namespace coldbase::mariadb
