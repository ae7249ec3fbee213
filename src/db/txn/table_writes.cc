#include "db/txn/table_writes.h"

#include <algorithm>

#include "format/key.h"
#include "format/row.h"

namespace coldbase::db {
namespace {

constexpr std::size_t kBytesPerOutdatedRow = 112;

}  // namespace

TableWrites::TableWrites(WriteContext& context, const TableRef& ref, const Table& table)
    : context_(context),
      ref_(ref),
      emptied_at_(table.emptied_at),
      temporary_(table.temporary_in != 0),
      definition_(table.definition),
      unique_(context.runs.reader(), context.base_tables) {
  indexes_.reserve(table.indexes.size());
  for (std::size_t index = 0; index < table.indexes.size(); ++index) {
    indexes_.emplace_back(context.runs, context.savepoints, table.SchemaOf(index));
  }
}

Result<const Table*> TableWrites::Resolve(const Catalog& catalog) const {
  CB_ASSIGN(const Table* table, catalog.Resolve(ref_));
  if (table->emptied_at != emptied_at_) return TableChanged();
  return table;
}

Result<bool> TableWrites::LockUnique(std::uint32_t index, format::Row entry, std::string& key) {
  key.clear();
  if (!Definition(index).AppendUniqueKey(key, entry)) return false;
  CB_TRY(context_.locks.Lock(*context_.owner, ref_.id, index, key, LockMode::kExclusive,
                             context_.wait));
  return true;
}

Status TableWrites::Insert(IndexEntries row, bool may_defer) {
  if (!may_defer) CB_TRY(CheckDeferred());
  for (std::uint32_t index = 0; index < indexes_.size(); ++index) {
    CB_ASSIGN(const bool unique, LockUnique(index, row[index], key_));
    if (unique && !indexes_[index].unchecked()) CB_TRY(CheckAbsent(index, key_, may_defer));
  }
  CB_TRY(NoteIfSnapshotOutdated(row[0]));
  CB_ASSIGN(const format::Row annotated, AddChangeList({}, row[0]));
  ++changes_;
  for (std::uint32_t index = 0; index < indexes_.size(); ++index) {
    const format::Row entry = index == 0 ? annotated : row[index];
    EncodeKey(index, entry);
    if (may_defer && !has_base_table()) {
      CB_ASSIGN(const bool streamed, indexes_[index].Stream(key_, entry, context_.memory.limit()));
      if (streamed) continue;
    }
    PutUnderKey(index, entry, false, 1);
  }
  return {};
}

Status TableWrites::Update(IndexEntries old_row, IndexEntries new_row) {
  CB_TRY(CheckDeferred());
  const auto unchanged = [&](std::uint32_t index) {
    return std::ranges::equal(old_row[index], new_row[index]);
  };
  for (std::uint32_t index = 0; index < indexes_.size(); ++index) {
    if (unchanged(index)) continue;
    CB_ASSIGN(const bool was_unique, LockUnique(index, old_row[index], other_key_));
    CB_ASSIGN(const bool unique, LockUnique(index, new_row[index], key_));
    if (unique && !(was_unique && key_ == other_key_)) CB_TRY(CheckAbsent(index, key_, false));
  }
  const auto same_key = [&](std::uint32_t index) {
    return std::ranges::all_of(Definition(index).schema.key, [&](const auto& part) {
      return old_row[index][part.column] == new_row[index][part.column];
    });
  };
  CB_ASSIGN(const bool outdated, NoteIfSnapshotOutdated(old_row[0]));
  if (!same_key(0)) {
    CB_TRY(NoteIfSnapshotOutdated(new_row[0]));
    deleted_any_ = true;
  }
  CB_ASSIGN(const format::Row annotated,
            AddChangeList(same_key(0) ? old_row[0] : format::Row(), new_row[0]));
  // Unchanged index entries are written again in two cases: the snapshot's entries for this row
  // will be hidden, or rows expire and the entries must expire with their row.
  const bool rewrite = outdated || (definition_->base && definition_->base->rows_expire);
  for (std::uint32_t index = 0; index < indexes_.size(); ++index) {
    if (index > 0 && !rewrite && unchanged(index)) continue;
    if (!same_key(index)) Put(index, old_row[index], true, 0);
    Put(index, index == 0 ? annotated : new_row[index], false, 0);
  }
  ++changes_;
  return {};
}

Status TableWrites::Delete(IndexEntries row) {
  CB_TRY(CheckDeferred());
  for (std::uint32_t index = 0; index < indexes_.size(); ++index) {
    CB_TRY(LockUnique(index, row[index], key_));
  }
  CB_TRY(NoteIfSnapshotOutdated(row[0]));
  for (std::uint32_t index = 0; index < indexes_.size(); ++index) Put(index, row[index], true, -1);
  deleted_any_ = true;
  ++changes_;
  return {};
}

Result<format::Row> TableWrites::AddChangeList(format::Row old_row, format::Row row) {
  // An empty list means that the base table has nothing of the row. That holds for an insert,
  // unless this transaction has deleted a row, which may have had the same key.
  if (!definition_->base || (old_row.empty() && !deleted_any_)) return row;
  const Snapshot state = context_.journal.Current();
  CB_ASSIGN(const Table* table, Resolve(*state));
  if (!base_) {
    CB_ASSIGN(base_, context_.base_tables.Open(*table));
  }
  const std::uint32_t slot = base_->changes_column();
  annotated_row_.resize(row.size());
  change_list_.clear();
  // Only the transaction's last version of the row is applied to the base table, so its list of
  // changes must include those of the earlier versions.
  EncodeKey(0, row);
  if (!old_row.empty() && indexes_.front().MayContain(key_)) {
    Layers own;
    indexes_.front().AppendLayers(own);
    IndexCursor earlier(context_.runs.reader(), table->SchemaOf(0), own);
    CB_TRY(earlier.Find(key_));
    if (earlier.Valid()) {
      CB_TRY(earlier.Read({&slot, 1}, annotated_row_));
      change_list_ = annotated_row_[slot].bytes;
      // The earlier version was new to the base table, so this version is new to it too.
      if (change_list_.empty()) return row;
    }
  }
  // While the base table is not built, commits pile up in the layers, and only the row's last
  // version will be written to it. So every column counts as changed.
  CB_TRY(base_->AddChanges(change_list_, old_row, row, !table->built));
  std::ranges::copy(row, annotated_row_.begin());
  annotated_row_[slot] = format::Value::Bytes(change_list_);
  return annotated_row_;
}

Result<bool> TableWrites::NoteIfSnapshotOutdated(format::Row row) {
  if (definition_->base || indexes_.size() == 1) return false;
  const Snapshot snapshot = context_.snapshot->Get();
  if (!snapshot) return false;
  const Snapshot state = context_.journal.Current();
  CB_ASSIGN(const Table* newest, Resolve(*state));
  const Table* snapshot_table = snapshot->Find(ref_.id);
  if (snapshot_table == newest || snapshot_table == nullptr ||
      snapshot_table->emptied_at != emptied_at_)
    return false;

  EncodeKey(0, row);
  const auto encoded_in = [&](const Table& table) -> Result<std::string> {
    IndexCursor cursor(context_.runs.reader(), newest->SchemaOf(0), table.indexes.front());
    CB_TRY(cursor.Find(key_));
    std::string encoded;
    if (!cursor.Valid()) return encoded;
    std::vector<format::Value> values;
    CB_TRY(cursor.ReadAll(values));
    format::AppendRow(encoded, Definition(0).schema, values, false);
    return encoded;
  };
  CB_ASSIGN(const std::string in_snapshot, encoded_in(*snapshot_table));
  CB_ASSIGN(const std::string in_newest, encoded_in(*newest));
  if (in_snapshot == in_newest) return false;
  if (!outdated_rows_) outdated_rows_ = std::make_shared<std::map<std::string, OutdatedRow>>();
  if (outdated_rows_->size() * (key_.size() + kBytesPerOutdatedRow) >
      context_.settings.write_buffer_bytes) {
    return Fail(ErrorCode::kConflict,
                "too many of the rows have changed since the snapshot; retry the transaction");
  }
  outdated_rows_->try_emplace(key_, OutdatedRow{context_.savepoints.now, changes_});
  return true;
}

IndexCursor::Filter TableWrites::OutdatedEntryFilter(std::uint32_t index) const {
  if (!outdated_rows_) return nullptr;
  return [rows = outdated_rows_, definition = definition_, changes = changes_,
          index](Cursor& cursor) -> Result<bool> {
    const IndexDefinition& secondary = definition->indexes[index];
    std::vector<format::Value> entry(secondary.schema.columns.size());
    CB_TRY(cursor.Read(secondary.primary_columns, entry));
    std::string key;
    definition->AppendPrimaryKey(key, index, entry);
    const auto found = rows->find(key);
    // The filter hides only rows that were changed before it was made, because its cursor does not
    // see later changes.
    return found != rows->end() && found->second.change < changes;
  };
}

void TableWrites::RollBackTo(std::uint64_t savepoint) {
  for (IndexWrites& index : indexes_) index.RollBackTo(savepoint);
  // The rollback may have brought deleted rows back.
  dead_ranges_.reset();
  if (outdated_rows_)
    std::erase_if(*outdated_rows_,
                  [&](const auto& row) { return row.second.savepoint >= savepoint; });
  ++changes_;
}

void TableWrites::EncodeKey(std::uint32_t index, format::Row entry) {
  key_.clear();
  format::AppendKey(key_, Definition(index).schema, entry);
}

void TableWrites::Put(std::uint32_t index, format::Row entry, bool deleted, int added_rows) {
  EncodeKey(index, entry);
  PutUnderKey(index, entry, deleted, added_rows);
}

void TableWrites::PutUnderKey(std::uint32_t index, format::Row entry, bool deleted,
                              int added_rows) {
  encoded_.clear();
  format::AppendRow(encoded_, Definition(index).schema, entry, deleted);
  indexes_[index].Add(key_, encoded_, added_rows);
}

Status TableWrites::CheckAbsent(std::uint32_t index, std::string_view unique_key, bool may_defer) {
  if (stays_empty_ && !indexes_[index].MayContain(unique_key)) return {};
  const Snapshot newest = context_.journal.Current();
  CB_ASSIGN(const Table* table, Resolve(*newest));
  stays_empty_ = context_.owner->HoldsEveryKey(ref_.id) && !has_base_table() && table->rows == 0;
  CB_ASSIGN(const auto existing, unique_.Find(*newest->tables.Find(ref_.id), index, indexes_[index],
                                              unique_key, may_defer));
  return existing ? ReportDuplicate(index, *existing) : Status();
}

Failure TableWrites::ReportDuplicate(std::uint32_t index, IndexCursor& existing) {
  context_.duplicate = {.table = ref_.id, .index = index};
  if (index == 0) {
    context_.duplicate.primary_key = existing.key();
  } else {
    std::vector<format::Value> entry;
    CB_TRY(existing.ReadAll(entry));
    definition_->AppendPrimaryKey(context_.duplicate.primary_key, index, entry);
  }
  return Fail(ErrorCode::kDuplicateKey, "duplicate key");
}

Status TableWrites::CheckDeferred() {
  unique_.EndLoad();
  CB_TRY(Flush());
  for (std::uint32_t index = 0; index < indexes_.size(); ++index) {
    IndexWrites& own = indexes_[index];
    if (!own.unchecked()) continue;
    CB_TRY(own.Spill());
    const Snapshot newest = context_.journal.Current();
    CB_ASSIGN(const Table* table, Resolve(*newest));
    CB_ASSIGN(const auto existing, unique_.FindAmongUnchecked(*table, index, own));
    if (existing) return ReportDuplicate(index, *existing);
    own.EndUnchecked();
  }
  return {};
}

Status TableWrites::Flush() {
  for (IndexWrites& index : indexes_) CB_TRY(index.Flush());
  return {};
}

std::size_t TableWrites::memory_bytes() const {
  std::size_t bytes = 0;
  for (const IndexWrites& index : indexes_) bytes += index.memory_bytes();
  return bytes;
}

WriteRows TableWrites::Changes() const {
  WriteRows write{ref_.id, indexes_.front().added_rows(), auto_increment_};
  for (const IndexWrites& index : indexes_) write.indexes.push_back(index.Changes());
  return write;
}

}  // namespace coldbase::db
