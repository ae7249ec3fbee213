// AUTO_INCREMENT, among several servers too.
#include <algorithm>

#include "mariadb/engine.h"
#include "mariadb/handler/handler.h"

namespace coldbase::mariadb {
namespace {

db::Sequence SequenceOf(const Field& field, ulonglong offset, ulonglong step) {
  // The server ignores an offset that is greater than the step.
  return {offset > step ? step : offset, step,
          std::min<ulonglong>(field.get_max_int_value(), ULONGLONG_MAX - 1)};
}

}  // namespace

std::uint64_t Handler::NextAutoIncrement(const uchar* record) const {
  Field* field = table->found_next_number_field;
  if (field == nullptr) return 0;
  const my_ptrdiff_t offset = record - table->record[0];
  if (field->is_null(offset)) return 0;
  const longlong value = field->val_int(field->ptr + offset);
  if (value <= 0 && (field->flags & UNSIGNED_FLAG) == 0) return 0;
  const auto used = static_cast<std::uint64_t>(value);
  return used == UINT64_MAX ? used : used + 1;
}

void Handler::get_auto_increment(ulonglong offset, ulonglong step, ulonglong wanted,
                                 ulonglong* first, ulonglong* reserved) {
  *first = ULONGLONG_MAX;
  *reserved = std::max<ulonglong>(wanted, 1);
  const int error = Run([&](Session& session) -> Status {
    CB_TRY(CheckWritable());
    // Another server may have stored a value that this one has reserved.
    if (database_->shared()) CB_TRY(session.CatchUp());
    CB_ASSIGN(*first,
              database_->auto_increment().Take(
                  opened_->ref, SequenceOf(*table->next_number_field, offset, step), *reserved));
    return {};
  });
  if (error != 0) print_error(error, 0);
}

bool Handler::need_info_for_auto_inc() { return TheDatabase().shared(); }

// The server takes the greatest of its partitions' answers. The described one reserves for all.
Result<std::uint64_t> Handler::OfferAutoIncrement(const db::Table& stored) {
  const Field* field = table->next_number_field;
  const bool picks = partition_ && field != nullptr && stored.description && database_->shared() &&
                     table->next_number_field->val_int() == 0;
  if (!picks || !CheckWritable()) return database_->auto_increment().Peek(stored);
  CB_TRY(Session::Of(ha_thd()).CatchUp());
  const db::Snapshot state = database_->storage().journal.Current();
  std::uint64_t least = 0;
  for (const std::string& part : stored.description->parts) {
    if (const db::Table* partition = state->FindByName(base_ + part);
        partition != nullptr && partition->id != stored.id) {
      least = std::max(least, database_->auto_increment().Peek(*partition));
    }
  }
  const system_variables& variables = ha_thd()->variables;
  const ulonglong rows = std::max<ulonglong>(ha_thd()->lex->many_values.elements, 1);
  return database_->auto_increment().Offer(
      opened_->ref, least,
      SequenceOf(*field, variables.auto_increment_offset, variables.auto_increment_increment),
      rows);
}

Status Handler::ClaimAutoIncrement(const uchar* record) {
  if (table->next_number_field == nullptr || table->file->insert_id_for_cur_row == 0 ||
      !database_->shared())
    return {};
  const db::Snapshot state = database_->storage().journal.Current();
  const db::TableId* described = state->described.Find(base_);
  if (described == nullptr || state->DdlLockedBy(database_->server(), base_)) return {};
  return database_->auto_increment().Claim({*described, state->Find(*described)->defined_at},
                                           NextAutoIncrement(record) - 1);
}

}  // namespace coldbase::mariadb
