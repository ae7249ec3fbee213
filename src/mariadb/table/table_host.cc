#include "mariadb/table/table_host.h"

#include "mariadb/workarounds/handler_calls.h"

namespace coldbase::mariadb {
namespace {

// A Field reads and writes its table's record[0]. This points it at another record for a while.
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

std::string TableHost::ReadText(std::uint32_t field, const uchar* record) {
  return TextOf(*table_.field[field], record);
}

bool TableHost::WriteText(std::uint32_t field, std::string_view text, uchar* record) {
  const FieldIn target(*table_.field[field], record);
  target->set_notnull();
  return target->store(text.data(), text.size(), &my_charset_latin1) == 0;
}

bool TableHost::IsKilled() { return mariadb::IsKilled(*table_.in_use); }

}  // namespace coldbase::mariadb
