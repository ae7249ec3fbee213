#include "mariadb/table/describe_table.h"

#include <fmt/core.h>

#include <optional>
#include <span>

#include "mariadb/table/server_charset.h"
#include "mariadb/table_options.h"
#include "table/codec/record_bytes.h"
#include "table/open_layout.h"

namespace coldbase::mariadb {
namespace {

using table::Encoding;

bool IsSignedKeyType(ha_base_keytype type) {
  return type == HA_KEYTYPE_INT8 || type == HA_KEYTYPE_SHORT_INT || type == HA_KEYTYPE_INT24 ||
         type == HA_KEYTYPE_LONG_INT || type == HA_KEYTYPE_LONGLONG;
}

// A field's key type is the server's own statement of how the field's bytes compare.
std::optional<Encoding> FixedEncodingOf(const Field& field) {
  if (IsSignedKeyType(field.key_type())) return Encoding::kLittleEndian;
  switch (field.key_type()) {
    case HA_KEYTYPE_USHORT_INT:
    case HA_KEYTYPE_UINT24:
    case HA_KEYTYPE_ULONG_INT:
    case HA_KEYTYPE_ULONGLONG:
      return Encoding::kLittleEndian;
    case HA_KEYTYPE_FLOAT:
    case HA_KEYTYPE_DOUBLE:
      return Encoding::kFloat;
    case HA_KEYTYPE_BINARY: {
      const std::size_t bytes = field.pack_length();
      return bytes == 0 || bytes > sizeof(std::uint64_t) ? Encoding::kFixed : Encoding::kBigEndian;
    }
    default:
      return std::nullopt;
  }
}

std::optional<Encoding> EncodingOf(const Field& field) {
  switch (field.real_type()) {
    case MYSQL_TYPE_STRING:
      // INET4, INET6 and UUID report the same type as CHAR and BINARY do.
      if (field.binary() || field.key_type() == HA_KEYTYPE_TEXT) return Encoding::kPadded;
      return FixedEncodingOf(field);
    case MYSQL_TYPE_VARCHAR:
      return Encoding::kCounted;
    case MYSQL_TYPE_TINY_BLOB:
    case MYSQL_TYPE_BLOB:
    case MYSQL_TYPE_MEDIUM_BLOB:
    case MYSQL_TYPE_LONG_BLOB:
    case MYSQL_TYPE_GEOMETRY:
      return Encoding::kBlob;
    case MYSQL_TYPE_DECIMAL:  // The text form of MySQL 4.
    case MYSQL_TYPE_NULL:
      return std::nullopt;
    default:
      return FixedEncodingOf(field);
  }
}

std::vector<std::string> MembersInUtf8(const Field& field, const table::Charset& charset) {
  std::vector<std::string> members;
  const TYPELIB& labels = MembersOf(field);
  for (std::size_t i = 0; i < labels.count; ++i) {
    const std::string_view label(labels.type_names[i], labels.type_lengths[i]);
    std::string& member = members.emplace_back(label);
    if (field.charset() != &my_charset_bin) charset.ToUtf8(label, member);
  }
  return members;
}

Result<table::Column> DescribeColumn(const Field& field, const table::Charset& charset) {
  const std::optional<Encoding> encoding = EncodingOf(field);
  const char* const type_name = field.type_handler()->name().ptr();
  if (!encoding) {
    return Fail(ErrorCode::kUnsupported,
                fmt::format("column `{}` has a form of type {} that cannot be stored; convert it "
                            "with ALTER TABLE ... MODIFY first",
                            field.field_name.str, type_name));
  }
  table::Column column{.name = field.field_name.str,
                       .type = static_cast<table::SqlType>(field.real_type()),
                       .type_name = type_name,
                       .encoding = *encoding,
                       .record_bytes = field.pack_length(),
                       .length = field.field_length,
                       .nullable = field.real_maybe_null(),
                       .is_signed = IsSignedKeyType(field.key_type()),
                       .zerofill = (field.flags & ZEROFILL_FLAG) != 0,
                       .is_virtual = !field.stored_in_db(),
                       .compressed = field.compression_method() != nullptr,
                       .hidden = field.invisible != VISIBLE};
  const bool has_members =
      column.type == table::SqlType::kEnum || column.type == table::SqlType::kSet;
  if (has_members) column.members = MembersInUtf8(field, charset);
  if (has_members || column.is_string()) {
    column.charset = field.charset()->cs_name.str;
    column.collation = field.charset()->coll_name.str;
  } else {
    column.scale = field.decimals();
  }
  // The server's length of a compressed VARCHAR includes a byte of header.
  if (column.compressed && column.encoding == Encoding::kCounted) --column.length;
  if (column.type == table::SqlType::kDecimal) {
    column.precision = static_cast<const Field_new_decimal&>(field).precision;
  }
  if (column.type == table::SqlType::kDecimal || column.encoding == Encoding::kFloat) {
    column.is_signed = (field.flags & UNSIGNED_FLAG) == 0;
  }
  return column;
}

table::Key DescribeKey(const KEY& key, bool primary) {
  table::Key described{.name = key.name.str,
                       .primary = primary,
                       .unique = (key.flags & HA_NOSAME) != 0,
                       .hashed = key.algorithm == HA_KEY_ALG_LONG_HASH};
  for (const KEY_PART_INFO& part : std::span(key.key_part, key.user_defined_key_parts)) {
    described.parts.push_back({.field = part.fieldnr - 1U,
                               .bytes = part.length,
                               .descending = (part.key_part_flag & HA_REVERSE_SORT) != 0});
  }
  return described;
}

Result<table::TableSpec> DescribeWithoutOptions(const TABLE& table) {
  const TABLE_SHARE& share = *table.s;
  table::TableSpec spec{
      .default_record = std::string(table::ViewOf(share.default_values, share.reclength)),
      .null_bytes = share.null_bytes,
      .system_versioned = table.versioned(),
      .last_timestamp_s = TIMESTAMP_MAX_VALUE};
  if (const Field* counted = table.found_next_number_field)
    spec.auto_increment = counted->field_index;
  for (const Field* field : std::span(table.field, share.fields)) {
    table::FieldSpec& place = spec.fields.emplace_back();
    place.offset = field->offset(table.record[0]);
    if (field->real_maybe_null()) {
      place.null_offset = field->null_offset();
      place.null_bit = field->null_bit;
    }
    place.charset = NewServerCharset(*field->charset());
    CB_ASSIGN(spec.schema.columns.emplace_back(), DescribeColumn(*field, *place.charset));
  }
  for (uint key = 0; key < share.keys; ++key) {
    spec.schema.keys.push_back(DescribeKey(table.key_info[key], key == share.primary_key));
  }
  return spec;
}

}  // namespace

Result<std::shared_ptr<const table::TableSpec>> DescribeTable(const TABLE& table) {
  CB_ASSIGN(table::TableSpec spec, DescribeWithoutOptions(table));
  spec.layout = LayoutOf(table);
  spec.options = CellOptionsOf(table);
  for (std::size_t field = 0; field < spec.fields.size(); ++field)
    spec.fields[field].options = CellOptionsOf(*table.field[field]);
  return std::make_shared<const table::TableSpec>(std::move(spec));
}

Result<std::shared_ptr<const table::TableSpec>> DescribeColdPart(const TABLE& table) {
  CB_ASSIGN(table::TableSpec spec, DescribeWithoutOptions(table));
  return std::make_shared<const table::TableSpec>(std::move(spec));
}

bool DefinitionFits(const TABLE& table, const db::TableDefinition& stored) {
  const auto spec = DescribeTable(table);
  return spec && table::DefinitionFits(*spec, stored);
}

}  // namespace coldbase::mariadb
