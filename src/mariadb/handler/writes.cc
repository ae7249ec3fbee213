// Changing rows.
#include <algorithm>

#include "mariadb/handler/handler.h"
#include "mariadb/history_replica/rows.h"
#include "mariadb/workarounds/handler_calls.h"

namespace coldbase::mariadb {
namespace {

// An insert opens every partition, although a single row goes to only one of them. So their unique
// indexes are prefetched only once the statement has shown that it has several rows.
Status PrefetchUniqueIndexes(THD* thd, Session& session, const db::TableDefinition& definition) {
  constexpr ulong kRows = 4;
  if (thd->get_stmt_da()->current_row_for_warning() != kRows) return {};
  for (std::uint32_t index = 0; index < definition.indexes.size(); ++index) {
    if (definition.indexes[index].unique_parts > 0) CB_TRY(session.PrefetchPartitions(index));
  }
  return {};
}

}  // namespace

int Handler::write_row(const uchar* record) {
  if (table->next_number_field != nullptr && record == table->record[0]) {
    if (const int error = update_auto_increment(); error != 0) return error;
  }
  return Run([&](Session& session) -> Status {
    CB_TRY(binding_.CheckWritable(ha_thd()));
    CB_TRY(CheckCopiedWhole(ha_thd()));
    if (binding_.is_partition()) {
      CB_TRY(TakeGeneratedAutoIncrement(record));
      CB_TRY(PrefetchUniqueIndexes(ha_thd(), session, layout().definition()));
    }
    CB_TRY(NoteDuplicate(session,
                         handle_->Insert(session.transaction(), record, NextAutoIncrement(record),
                                         bulk_ && !handles_duplicates_)));
    return IsKilled(*table->in_use) ? InterruptedError() : Status();
  });
}

// Replication calls this to find a row by the values that it had on the primary. A history replica
// may keep another row under the same key, which the event must not overwrite unnoticed.
int Handler::rnd_pos_by_record(uchar* record) {
  if (!IsHistoryApplier(ha_thd()) || layout().definition().base)
    return handler::rnd_pos_by_record(record);
  store_record(table, record[1]);
  const int error = handler::rnd_pos_by_record(record);
  differs_from_event_ =
      error == 0 && !SameRow(*table, layout().mapping(), table->record[1], record);
  return error;
}

int Handler::update_row(const uchar* old_record, const uchar* new_record) {
  bool same = false;
  const int error = Run([&](Session& session) -> Status {
    CB_TRY(binding_.CheckWritable(ha_thd()));
    if (differs_from_event_) {
      CB_ASSIGN(same, handle_->IsSameRow(old_record, new_record));
      if (same) return {};
      CB_TRY(CheckMayOverwrite(ha_thd(), *table_share));
    }
    const Result<bool> changed = handle_->Update(session.transaction(), old_record, new_record,
                                                 NextAutoIncrement(new_record));
    if (!changed) return NoteDuplicate(session, Fail(changed.error()));
    same = !*changed;
    return {};
  });
  return same ? HA_ERR_RECORD_IS_THE_SAME : error;
}

int Handler::delete_row(const uchar* record) {
  return Run([&](Session& session) -> Status {
    if (KeepsDeletedRow(ha_thd(), *table_share)) return {};
    if (differs_from_event_) CB_TRY(CheckMayOverwrite(ha_thd(), *table_share));
    CB_TRY(binding_.CheckWritable(ha_thd()));
    return NoteDuplicate(session, handle_->Delete(session.transaction(), record));
  });
}

Status Handler::NoteDuplicate(Session& session, Status status) {
  if (!status.Is(ErrorCode::kDuplicateKey)) return status;
  const std::uint32_t key = handle_->DuplicateKey(session.transaction());
  if (IsHistoryApplier(ha_thd()) && ha_thd()->lex->is_stmt_row_injection())
    return ReusedKeyError(*table, key);
  // The duplicate may be in a key that the server does not know. Report that as UINT_MAX, since the
  // server uses any other number as an index into its own list of keys.
  session.set_duplicate_key(key == table::kNoKey ? UINT_MAX : key);
  return status;
}

int Handler::extra(ha_extra_function hint) {
  if (AbandonsAlterCopy(ha_thd(), hint)) {
    if (Session* session = FindSession()) session->UndoStatement();
  }
  switch (hint) {
    case HA_EXTRA_IGNORE_DUP_KEY:
    case HA_EXTRA_BEGIN_ALTER_IGNORE_COPY:
      handles_duplicates_ = true;
      break;
    case HA_EXTRA_NO_IGNORE_DUP_KEY:
      handles_duplicates_ = false;
      break;
    case HA_EXTRA_PREPARE_FOR_RENAME:
      return CheckAfterCopy();
    default:
      break;
  }
  return 0;
}

// A bulk insert may put off looking for duplicates until it ends. That is not safe with triggers,
// which could see the duplicates, nor in a stored function, whose part of a statement cannot be
// rolled back by itself.
void Handler::start_bulk_insert(ha_rows /*rows*/, uint /*flags*/) {
  bulk_ = table->triggers == nullptr && ha_thd()->in_sub_stmt == 0;
}

int Handler::end_bulk_insert() {
  if (!std::exchange(bulk_, false) || ha_thd()->is_error()) return 0;
  const int error = Run([&](Session& session) -> Status {
    Status status = session.transaction().CheckDeferred(location().ref);
    if (!status.Is(ErrorCode::kDuplicateKey)) return status;
    // The server takes the key for its message from record[0].
    CB_TRY(handle_->ReadDuplicate(session.transaction(), table->record[0]));
    if (table->vfield != nullptr) table->update_virtual_fields(this, VCOL_UPDATE_FOR_WRITE);
    return NoteDuplicate(session, status);
  });
  if (error == 0) return 0;
  print_error(error, 0);
  if (Session* session = FindSession()) session->UndoStatement();
  my_errno = error;
  return error;
}

}  // namespace coldbase::mariadb
