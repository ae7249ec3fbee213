// AUTO_INCREMENT values, which must be unique among all the servers that share a store.
#include <algorithm>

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
    CB_TRY(binding_.CheckWritable(ha_thd()));
    // A client of another server may have inserted an explicit value that lies in this server's
    // reserved range. Read the journal first, so that the value is not handed out again.
    if (database().shared()) CB_TRY(session.CatchUp());
    CB_ASSIGN(*first,
              database().auto_increment().Take(
                  location().ref, SequenceOf(*table->next_number_field, offset, step), *reserved));
    return {};
  });
  if (error != 0) print_error(error, 0);
}

// For a partitioned table, the server caches the next value unless this returns true.
bool Handler::need_info_for_auto_inc() { return engine_.database->shared(); }

// For a partitioned table, the server asks every partition for its next value, and counts on from
// the greatest answer. If the store is shared and a row needs a value, the first partition reserves
// the statement's values for the whole table, above every other partition's counter.
Result<std::uint64_t> Handler::AutoIncrementToReport(const db::Table& stored) {
  const Field* field = table->next_number_field;
  const db::Snapshot known = database().Current();
  const db::Table* first = binding_.is_partition() ? binding_.FirstPartition(*known) : nullptr;
  if (first == nullptr || first->id != stored.id || field == nullptr || !database().shared() ||
      table->next_number_field->val_int() != 0 || !binding_.CheckWritable(ha_thd())) {
    return database().auto_increment().Peek(stored);
  }
  CB_TRY(Session::Of(engine_, ha_thd()).CatchUp());
  const db::Snapshot state = database().Current();
  std::uint64_t least = 0;
  for (const db::Table* partition : binding_.Partitions(*state)) {
    if (partition->id != stored.id)
      least = std::max(least, database().auto_increment().Peek(*partition));
  }
  const system_variables& variables = ha_thd()->variables;
  const ulonglong rows = std::max<ulonglong>(ha_thd()->lex->many_values.elements, 1);
  return database().auto_increment().ReserveForCaller(
      location().ref, least,
      SequenceOf(*field, variables.auto_increment_offset, variables.auto_increment_increment),
      rows);
}

Status Handler::TakeGeneratedAutoIncrement(const uchar* record) {
  if (table->next_number_field == nullptr || table->file->insert_id_for_cur_row == 0 ||
      !database().shared())
    return {};
  const db::Snapshot state = database().Current();
  const db::Table* first = binding_.FirstPartition(*state);
  if (first == nullptr) return {};
  return database().auto_increment().TakeValue({first->id, first->defined_at},
                                               NextAutoIncrement(record) - 1);
}

}  // namespace coldbase::mariadb
