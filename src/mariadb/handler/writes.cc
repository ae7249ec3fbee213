// Changing rows.
#include <algorithm>

#include "cells/writer.h"
#include "db/txn/future_cells.h"
#include "mariadb/ddl/create.h"
#include "mariadb/engine.h"
#include "mariadb/handler/handler.h"
#include "mariadb/history_replica/rows.h"
#include "mariadb/killed.h"
#include "mariadb/sharing/replica.h"

namespace coldbase::mariadb {
namespace {

// Whether an update gives a mapped row another key or timestamp.
Result<bool> MovesCells(const TableLayout& layout, format::Row before, format::Row after) {
  if (!layout.mapped()) return false;
  const auto differs = [&](const PartLayout& part) {
    return before[part.column] != after[part.column];
  };
  if (std::ranges::none_of(layout.indexes.front().parts, differs)) {
    return cells::OwnTimestamp(*layout.design(), before) !=
           cells::OwnTimestamp(*layout.design(), after);
  }
  if (layout.mapped_key) return true;
  // The server would not know that its scan may meet the row again.
  return Fail(
      ErrorCode::kUnsupported,
      "changing the key of a mapped table without a PRIMARY KEY is not supported; declare one");
}

// An insert locks every partition, so only one of several rows is worth reading ahead for.
Status PrefetchUniqueIndexes(THD* thd, Session& session, const TableLayout& layout) {
  constexpr ulong kRows = 4;
  if (thd->get_stmt_da()->current_row_for_warning() != kRows) return {};
  for (std::uint32_t index = 0; index < layout.indexes.size(); ++index) {
    if (layout.definition.indexes[index].unique_parts > 0)
      CB_TRY(session.PrefetchPartitions(index));
  }
  return {};
}

}  // namespace

template <typename Change>
Status Handler::ChangeVisibly(Session& session, format::Row row, bool sets_timestamp,
                              const Change& change) {
  const cells::Design* design = opened_->layout->design();
  if (design == nullptr || !sets_timestamp || !cells::OwnTimestamp(*design, row))
    return Changed(session, change());
  // The change comes first, since it takes the lock and finds a duplicate.
  db::Transaction& transaction = session.transaction();
  const std::uint64_t mark = transaction.SetSavepoint();
  Status status = Changed(session, change());
  if (status) {
    status = CheckNotHidden(session, row);
    if (!status) transaction.RollBackTo(mark);
  }
  transaction.ReleaseSavepoint(mark);
  return status;
}

int Handler::write_row(const uchar* record) {
  if (table->next_number_field != nullptr && record == table->record[0]) {
    if (const int error = update_auto_increment(); error != 0) return error;
  }
  return Run([&](Session& session) -> Status {
    CB_TRY(CheckWritable());
    CB_TRY(CheckCopiedWhole(ha_thd()));
    if (partition_) {
      CB_TRY(ClaimAutoIncrement(record));
      CB_TRY(PrefetchUniqueIndexes(ha_thd(), session, *opened_->layout));
    }
    std::uint64_t row_id = 0;
    if (opened_->layout->has_hidden_key()) {
      CB_ASSIGN(row_id, TheDatabase().row_ids().Take());
    }
    CB_ASSIGN(const db::IndexEntries row, opened_->encoder.Encode(record, row_id));
    CB_TRY(ChangeVisibly(session, row.front(), true, [&] {
      return session.transaction().Insert(opened_->ref, row, NextAutoIncrement(record),
                                          bulk_ && !handles_duplicates_);
    }));
    // INSERT ... VALUES does not look for a kill, and the server forgets one after a success.
    return IsKilled(*table->in_use) ? Stopped() : Status();
  });
}

// Replication finds a row so, from the values that it had on the primary.
int Handler::rnd_pos_by_record(uchar* record) {
  if (!KeepsRows(ha_thd()) || opened_->layout->design() != nullptr)
    return handler::rnd_pos_by_record(record);
  store_record(table, record[1]);
  const int error = handler::rnd_pos_by_record(record);
  unlike_event_ = error == 0 && !SameRow(*table, *opened_->layout, table->record[1], record);
  return error;
}

int Handler::update_row(const uchar* old_record, const uchar* new_record) {
  bool same = false;
  const int error = Run([&](Session& session) -> Status {
    CB_TRY(CheckWritable());
    CB_ASSIGN(const db::IndexEntries old_row, opened_->old_encoder.Encode(old_record, row_id_));
    CB_ASSIGN(const db::IndexEntries new_row, opened_->encoder.Encode(new_record, row_id_));
    same = std::ranges::equal(old_row.front(), new_row.front());
    if (same) return {};
    if (unlike_event_) CB_TRY(CheckMayOverwrite(ha_thd(), *table_share));
    CB_ASSIGN(const bool moves, MovesCells(*opened_->layout, old_row.front(), new_row.front()));
    CB_TRY(OvertakeRow(old_row.front()));
    // A row that was not read from HBase may have had its timestamp set earlier in this
    // transaction.
    return ChangeVisibly(session, new_row.front(), moves || written_at_ == 0, [&] {
      return session.transaction().Update(opened_->ref, old_row, new_row,
                                          NextAutoIncrement(new_record));
    });
  });
  return same ? HA_ERR_RECORD_IS_THE_SAME : error;
}

int Handler::delete_row(const uchar* record) {
  return Run([&](Session& session) -> Status {
    if (KeepsDeletedRow(ha_thd(), *table_share)) return {};
    if (unlike_event_) CB_TRY(CheckMayOverwrite(ha_thd(), *table_share));
    CB_TRY(CheckWritable());
    CB_ASSIGN(const db::IndexEntries row, opened_->old_encoder.Encode(record, row_id_));
    CB_TRY(OvertakeRow(row.front()));
    return Changed(session, session.transaction().Delete(opened_->ref, row));
  });
}

Status Handler::OvertakeRow(format::Row row) {
  const cells::Design* design = opened_->layout->design();
  if (design == nullptr || design->shape == cells::Shape::kVersions) return {};
  return db::OvertakeTimestamp(
      TheDatabase().storage(), design->table(),
      std::max(written_at_, cells::OwnTimestamp(*design, row).value_or(0)));
}

Status Handler::CheckNotHidden(Session& session, format::Row row) {
  const cells::Design& design = *opened_->layout->design();

  CB_TRY(TheDatabase().applier().Apply(opened_->ref.id, session.LockWait().interrupted));
  CB_ASSIGN(const auto stored, Stored());
  return stored->built ? cells::CheckNotHidden(*TheDatabase().storage().link, design, row)
                       : Status();
}

Status Handler::Changed(Session& session, Status status) {
  if (status) {
    opened_->reader.NoteOwnChange();
  } else if (status.Is(ErrorCode::kDuplicateKey)) {
    const uint key = opened_->layout->indexes[session.transaction().duplicate().index].key_number;
    if (KeepsRows(ha_thd()) && ha_thd()->lex->is_stmt_row_injection())
      return KeyUsedAgain(*table, key);
    // The server takes any other number for that of a key that it knows.
    session.set_duplicate_key(key == MAX_KEY ? UINT_MAX : key);
  }
  return status;
}

int Handler::truncate() {
  return Run([&](Session& /*session*/) {
    return TruncateTable(ha_thd(), opened_->ref, opened_->layout->design());
  });
}

int Handler::extra(ha_extra_function hint) {
  switch (hint) {
    case HA_EXTRA_IGNORE_DUP_KEY:
    case HA_EXTRA_BEGIN_ALTER_IGNORE_COPY:
      handles_duplicates_ = true;
      break;
    case HA_EXTRA_NO_IGNORE_DUP_KEY:
      handles_duplicates_ = false;
      break;
    case HA_EXTRA_PREPARE_FOR_RENAME:
      return FinishCellCopy();
    case HA_EXTRA_ABORT_COPY:
      // ALTER TABLE commits even a failed copy before it drops it.
      if (Session* session = Session::Find(ha_thd());
          session != nullptr && ha_thd()->lex->sql_command == SQLCOM_ALTER_TABLE) {
        session->UndoStatement();
      }
      break;
    default:
      break;
  }
  return 0;
}

// A trigger could see the duplicates that a load has not looked for yet, and a stored function
// cannot have its part of a statement taken back.
void Handler::start_bulk_insert(ha_rows /*rows*/, uint /*flags*/) {
  bulk_ = table->triggers == nullptr && ha_thd()->in_sub_stmt == 0;
}

int Handler::end_bulk_insert() {
  if (!std::exchange(bulk_, false) || ha_thd()->is_error()) return 0;
  const int error = Run([&](Session& session) -> Status {
    Status status = session.transaction().CheckDeferred(opened_->ref);
    if (!status.Is(ErrorCode::kDuplicateKey)) return status;
    CB_TRY(ShowDuplicate(session.transaction()));
    return Changed(session, status);
  });
  if (error == 0) return 0;
  print_error(error, 0);
  if (Session* session = Session::Find(ha_thd())) session->UndoStatement();
  my_errno = error;
  return error;
}

// The server words the error from record[0].
Status Handler::ShowDuplicate(db::Transaction& transaction) {
  const db::Duplicate duplicate = transaction.duplicate();
  const TableLayout& layout = *opened_->layout;
  opened_->fetcher.Open(transaction, {.view = db::View::kNewest, .whole_rows = true}, 0);
  const Result<bool> found =
      opened_->fetcher.Seek(Start::kFirstOf, duplicate.primary_key,
                            layout.indexes.front().parts.size(), table->record[0]);
  opened_->fetcher.Close();
  if (!found) return Fail(found.error());
  if (table->vfield != nullptr) table->update_virtual_fields(this, VCOL_UPDATE_FOR_WRITE);
  return {};
}

}  // namespace coldbase::mariadb
