#include "db/txn/table_writes.h"

#include <algorithm>

#include "format/key.h"
#include "format/row.h"

namespace coldbase::db {
namespace {

constexpr std::size_t kBytesPerOvertakenRow = 112;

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
  CB_TRY(NoteIfOvertaken(row[0]));
  CB_ASSIGN(const format::Row noted, WithChanges({}, row[0]));
  ++changes_;
  for (std::uint32_t index = 0; index < indexes_.size(); ++index) {
    const format::Row entry = index == 0 ? noted : row[index];
    EncodeKey(index, entry);
    if (may_defer && !has_base_table()) {
      CB_ASSIGN(const bool streamed, indexes_[index].Stream(key_, entry));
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
  CB_ASSIGN(const bool overtaken, NoteIfOvertaken(old_row[0]));
  if (!same_key(0)) {
    CB_TRY(NoteIfOvertaken(new_row[0]));
    erased_ = true;
  }
  CB_ASSIGN(const format::Row noted,
            WithChanges(same_key(0) ? old_row[0] : format::Row(), new_row[0]));
  // Index entries must expire with their row.
  const bool rewrite = overtaken || (definition_->base && definition_->base->rows_expire);
  for (std::uint32_t index = 0; index < indexes_.size(); ++index) {
    if (index > 0 && !rewrite && unchanged(index)) continue;
    if (!same_key(index)) Put(index, old_row[index], true, 0);
    Put(index, index == 0 ? noted : new_row[index], false, 0);
  }
  ++changes_;
  return {};
}

Status TableWrites::Delete(IndexEntries row) {
  CB_TRY(CheckDeferred());
  for (std::uint32_t index = 0; index < indexes_.size(); ++index) {
    CB_TRY(LockUnique(index, row[index], key_));
  }
  CB_TRY(NoteIfOvertaken(row[0]));
  for (std::uint32_t index = 0; index < indexes_.size(); ++index) Put(index, row[index], true, -1);
  erased_ = true;
  ++changes_;
  return {};
}

Result<format::Row> TableWrites::WithChanges(format::Row old_row, format::Row row) {
  if (!definition_->base || (old_row.empty() && !erased_)) return row;
  const Snapshot state = context_.journal.Current();
  CB_ASSIGN(const Table* table, Resolve(*state));
  if (!base_) {
    CB_ASSIGN(base_, context_.base_tables.Open(*table));
  }
  const std::uint32_t slot = base_->changes_column();
  noted_.resize(row.size());
  note_.clear();
  // Only the transaction's last version of the row is applied, so it speaks for the earlier ones.
  EncodeKey(0, row);
  if (!old_row.empty() && indexes_.front().MayContain(key_)) {
    Layers own;
    indexes_.front().AppendLayers(own);
    IndexCursor earlier(context_.runs.reader(), table->SchemaOf(0), own);
    CB_TRY(earlier.Find(key_));
    if (earlier.Valid()) {
      CB_TRY(earlier.Read({&slot, 1}, noted_));
      note_ = noted_[slot].bytes;
      if (note_.empty()) return row;
    }
  }
  // So does the last commit's, until the table is built.
  CB_TRY(base_->AddChanges(note_, old_row, row, !table->built));
  std::ranges::copy(row, noted_.begin());
  noted_[slot] = format::Value::Bytes(note_);
  return noted_;
}

Result<bool> TableWrites::NoteIfOvertaken(format::Row row) {
  if (!context_.snapshot || definition_->base || indexes_.size() == 1) return false;
  const Snapshot state = context_.journal.Current();
  CB_ASSIGN(const Table* newest, Resolve(*state));
  const Table* seen = context_.snapshot->Find(ref_.id);
  if (seen == newest || seen == nullptr || seen->emptied_at != emptied_at_) return false;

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
  CB_ASSIGN(const std::string then, encoded_in(*seen));
  CB_ASSIGN(const std::string now, encoded_in(*newest));
  if (then == now) return false;
  if (!overtaken_) overtaken_ = std::make_shared<std::map<std::string, Overtaken>>();
  if (overtaken_->size() * (key_.size() + kBytesPerOvertakenRow) >
      context_.settings.write_buffer_bytes) {
    return Fail(ErrorCode::kConflict,
                "too many of the rows have changed since the snapshot; retry the transaction");
  }
  overtaken_->try_emplace(key_, Overtaken{context_.savepoints.now, changes_});
  return true;
}

IndexCursor::Filter TableWrites::OvertakenEntries(std::uint32_t index) const {
  if (!overtaken_) return nullptr;
  return [rows = overtaken_, definition = definition_, changes = changes_,
          index](Cursor& cursor) -> Result<bool> {
    const IndexDefinition& walked = definition->indexes[index];
    std::vector<format::Value> entry(walked.schema.columns.size());
    CB_TRY(cursor.Read(walked.primary_columns, entry));
    std::string key;
    definition->AppendPrimaryKey(key, index, entry);
    const auto found = rows->find(key);
    return found != rows->end() && found->second.change < changes;
  };
}

void TableWrites::RollBackTo(std::uint64_t mark) {
  for (IndexWrites& index : indexes_) index.RollBackTo(mark);
  if (overtaken_)
    std::erase_if(*overtaken_, [&](const auto& row) { return row.second.mark >= mark; });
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
  const Snapshot newest = context_.journal.Current();
  CB_TRY(Resolve(*newest));
  CB_ASSIGN(const auto holder, unique_.Find(*newest->tables.Find(ref_.id), index, indexes_[index],
                                            unique_key, may_defer));
  return holder ? Reject(index, *holder) : Status();
}

Failure TableWrites::Reject(std::uint32_t index, IndexCursor& holder) {
  context_.duplicate = {.table = ref_.id, .index = index};
  if (index == 0) {
    context_.duplicate.primary_key = holder.key();
  } else {
    std::vector<format::Value> entry;
    CB_TRY(holder.ReadAll(entry));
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
    CB_ASSIGN(const auto holder, unique_.FindAmongUnchecked(*table, index, own));
    if (holder) return Reject(index, *holder);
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
