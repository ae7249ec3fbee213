#include "mariadb/tiered/record_converter.h"

#include <algorithm>
#include <utility>

namespace coldbase::mariadb {

bool KeepsBytes(const Field& from, const Field& to) {
  return from.cmp_type() != STRING_RESULT && from.real_type() != MYSQL_TYPE_BIT &&
         from.real_type() == to.real_type() && from.pack_length() == to.pack_length();
}

void CopyValue(Copy_field& copy, bool keeps_bytes) {
  if (!keeps_bytes || copy.from_field->is_null()) return copy.do_copy(&copy);
  std::copy_n(copy.from_field->ptr, copy.from_field->pack_length(), copy.to_field->ptr);
  copy.to_field->set_notnull();
}

void SetDefaults(TABLE& table) {
  restore_record(&table, s->default_values);
  table.reset_default_fields();
  if (table.default_field != nullptr) table.update_default_fields(true);
}

RecordConverter::RecordConverter(TABLE& from, TABLE& to, std::span<const std::uint32_t> old_fields)
    : from_(from), to_(to), copies_(to.s->fields) {
  std::size_t count = 0;
  for (std::uint32_t field = 0; field < to.s->fields; ++field) {
    const std::uint32_t old = old_fields[field];
    if (old == table::kNoColumn || !to.field[field]->stored_in_db()) continue;
    Copy_field& copy = copies_[count++];
    copy.set(to.field[field], from.field[old], false);
    keeps_bytes_.push_back(KeepsBytes(*from.field[old], *to.field[field]));
    if (from.field[old]->maybe_null() && !to.field[field]->maybe_null())
      losing_nulls_.push_back(from.field[old]);
  }
  used_ = std::span(copies_).first(count);
}

// Outside strict mode, InnoDB puts the column's old default in the place of a NULL.
void RecordConverter::ReplaceNulls() {
  const my_ptrdiff_t to_default = from_.s->default_values - from_.record[0];
  for (Field* const field : losing_nulls_) {
    if (!field->is_null() || field->is_null(to_default)) continue;
    std::copy_n(field->ptr + to_default, field->pack_length(), field->ptr);
    field->set_notnull();
  }
}

Status RecordConverter::ConvertOldColumns() {
  THD* const thd = from_.in_use;
  if (!thd->is_strict_mode()) ReplaceNulls();
  const Abort_on_warning_instant_set strict(thd, thd->is_strict_mode());
  for (std::size_t i = 0; i < used_.size(); ++i) CopyValue(used_[i], keeps_bytes_[i]);
  return thd->is_error() ? Fail(ErrorCode::kRefused, "a row does not fit the new table") : Status();
}

Result<const uchar*> RecordConverter::operator()(const uchar* record) {
  if (!std::exchange(has_defaults_, true)) SetDefaults(to_);
  std::copy_n(record, from_.s->reclength, from_.record[0]);
  CB_TRY(ConvertOldColumns());
  return to_.record[0];
}

}  // namespace coldbase::mariadb
