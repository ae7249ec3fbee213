#include "mariadb/cells/cell_codec.h"

#include <fmt/format.h>

namespace coldbase::mariadb {
namespace {

// Points a field at another record while it lives.
class FieldIn {
 public:
  FieldIn(Field& field, const uchar* record)
      : field_(field), offset_(record - field.table->record[0]) {
    field.move_field_offset(offset_);
  }
  FieldIn(const FieldIn&) = delete;
  FieldIn& operator=(const FieldIn&) = delete;
  ~FieldIn() { field_.move_field_offset(-offset_); }

  Field* operator->() const { return &field_; }

 private:
  Field& field_;
  const my_ptrdiff_t offset_;
};

}  // namespace

std::string TextOf(Field& field, const uchar* record) {
  String buffer;
  String view;
  const String* text = FieldIn(field, record)->val_str(&buffer, &view);
  return text == nullptr ? std::string() : std::string(text->ptr(), text->length());
}

bool IsAddress(const Field& field) {
  return field.real_type() == MYSQL_TYPE_STRING && !field.binary() &&
         field.key_type() != HA_KEYTYPE_TEXT;
}

Result<CellCodec> CellCodec::For(const Field& field, const cells::Slot& slot, bool mapped) {
  CB_ASSIGN(FieldCodec stored, FieldCodec::For(field));
  if (IsAddress(field)) return CellCodec(field, std::move(stored), nullptr);
  std::unique_ptr<CellForm> form = NumberForm(field, slot, mapped);
  if (!form) form = TemporalForm(field, slot);
  if (!form) form = StringForm(field, slot, mapped);
  if (form) return CellCodec(field, std::move(stored), std::move(form));
  return Fail(ErrorCode::kUnsupported,
              fmt::format("column `{}` has an old format that LAYOUT=CELLS does not take; set "
                          "mysql56_temporal_format=ON",
                          field.field_name.str));
}

std::optional<format::Value> CellCodec::Read(const TABLE& table, const uchar* record,
                                             std::string& scratch) const {
  const format::Value value = stored_.Read(record);
  if (value.null) return value;
  scratch.clear();
  std::optional<std::string_view> cell;
  if (!form_) {
    cell = scratch = TextOf(*table.field[field_], record);
  } else if (compressed_) {
    const std::string text = TextOf(*table.field[field_], record);
    cell = form_->ToCell(format::Value::Bytes(text), scratch);
    if (cell) cell = scratch = std::string(*cell);
  } else {
    cell = form_->ToCell(value, scratch);
  }
  if (!cell) return std::nullopt;
  return format::Value::Bytes(*cell);
}

bool CellCodec::Write(const format::Value& cell, const TABLE& table, uchar* record,
                      std::string& scratch) const {
  if (cell.null) return stored_.Write(cell, record);
  if (!form_) {
    const FieldIn field(*table.field[field_], record);
    field->set_notnull();
    return field->store(cell.bytes.data(), cell.bytes.size(), &my_charset_latin1) == 0;
  }
  scratch.clear();
  std::optional<format::Value> value = form_->FromCell(cell.bytes, scratch);
  if (!value) return false;
  if (compressed_ && !value->bytes.empty()) {
    // This header says that the rest was not worth compressing.
    value->bytes = scratch = '\0' + std::string(value->bytes);
  } else if (stored_.borrows() && value->bytes.data() != scratch.data()) {
    value->bytes = scratch.assign(value->bytes);
  }
  return stored_.Write(*value, record);
}

}  // namespace coldbase::mariadb
