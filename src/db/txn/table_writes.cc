#include "db/txn/table_writes.h"

#include <algorithm>

#include "format/key.h"
#include "format/row.h"

namespace coldbase::db {
namespace {

// Keys in random order cost a block each once they outgrow the cache. Past this many lookups, a
// load sorts first and compares afterwards.
constexpr std::uint64_t kLookupsBeforeDeferring = 10'000;

}  // namespace

TableWrites::TableWrites(WriteContext& context, const Table& table)
    : context_(context),
      ref_{table.id, table.defined_at},
      emptied_at_(table.emptied_at),
      definition_(table.definition) {
  indexes_.reserve(table.indexes.size());
  for (std::size_t index = 0; index < table.indexes.size(); ++index) {
    indexes_.emplace_back(context.storage, context.marks, table.SchemaOf(index));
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
  CB_TRY(context_.locks.Lock(context_.owner, ref_.id, index, key, LockMode::kExclusive,
                             context_.wait));
  return true;
}

Status TableWrites::Insert(IndexEntries row, bool may_defer) {
  if (!may_defer) CB_TRY(CheckDeferred());
  for (std::uint32_t index = 0; index < indexes_.size(); ++index) {
    CB_ASSIGN(const bool unique, LockUnique(index, row[index], key_));
    if (unique && !indexes_[index].unchecked()) CB_TRY(CheckAbsent(index, key_, may_defer));
  }
  for (std::uint32_t index = 0; index < indexes_.size(); ++index) Put(index, row[index], false, 1);
  ++changes_;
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
  for (std::uint32_t index = 0; index < indexes_.size(); ++index) {
    if (index > 0 && unchanged(index)) continue;
    const bool same_key = std::ranges::all_of(Definition(index).schema.key, [&](const auto& part) {
      return old_row[index][part.column] == new_row[index][part.column];
    });
    if (!same_key) Put(index, old_row[index], true, 0);
    Put(index, new_row[index], false, 0);
  }
  ++changes_;
  return {};
}

Status TableWrites::Delete(IndexEntries row) {
  CB_TRY(CheckDeferred());
  for (std::uint32_t index = 0; index < indexes_.size(); ++index) {
    CB_TRY(LockUnique(index, row[index], key_));
  }
  for (std::uint32_t index = 0; index < indexes_.size(); ++index) Put(index, row[index], true, -1);
  ++changes_;
  return {};
}

void TableWrites::Put(std::uint32_t index, format::Row entry, bool deleted, int added_rows) {
  const format::Schema& schema = Definition(index).schema;
  key_.clear();
  format::AppendKey(key_, schema, entry);
  encoded_.clear();
  format::AppendRow(encoded_, schema, entry, deleted);
  indexes_[index].Add(key_, encoded_, added_rows);
}

// The key is locked by now, so the newest state has whatever this server committed for it.
Status TableWrites::CheckAbsent(std::uint32_t index, std::string_view unique_key, bool may_defer) {
  const Snapshot newest = context_.storage.journal.Current();
  CB_ASSIGN(const Table* table, Resolve(*newest));
  Layers layers;
  for (const Layer& layer : table->indexes[index]) {
    if (layer.MayContain(unique_key)) layers.push_back(layer);
  }
  if (layers.empty() && !indexes_[index].MayContain(unique_key)) return {};
  if (may_defer && ++lookups_ > kLookupsBeforeDeferring) {
    indexes_[index].BeginUnchecked();
    return {};
  }
  indexes_[index].AppendLayers(layers);
  IndexCursor cursor(context_.storage.reader, table->SchemaOf(index), layers);
  CB_TRY(index == 0 ? cursor.Find(unique_key) : cursor.SeekWithin(unique_key, unique_key));
  return cursor.Valid() ? Reject(index, cursor) : Status();
}

Failure TableWrites::Reject(std::uint32_t index, IndexCursor& holder) {
  std::vector<format::Value> entry;
  CB_TRY(holder.ReadAll(entry));
  context_.duplicate = {.table = ref_.id, .index = index};
  definition_->AppendPrimaryKey(context_.duplicate.primary_key, index, entry);
  return Fail(ErrorCode::kDuplicateKey, "duplicate key");
}

Status TableWrites::CheckDeferred() {
  lookups_ = 0;
  for (std::uint32_t index = 0; index < indexes_.size(); ++index) {
    if (indexes_[index].unchecked()) CB_TRY(CheckDeferred(index));
  }
  return {};
}

Status TableWrites::CheckDeferred(std::uint32_t index) {
  CB_TRY(indexes_[index].Spill());
  const IndexWrites::Unchecked split = indexes_[index].SplitUnchecked();
  const Snapshot newest = context_.storage.journal.Current();
  CB_ASSIGN(const Table* table, Resolve(*newest));
  Layers below = table->indexes[index];
  below.insert(below.end(), split.earlier.begin(), split.earlier.end());
  BlockReader& reader = context_.storage.reader;
  IndexCursor existing(reader, table->SchemaOf(index), below);
  IndexCursor inserted(reader, table->SchemaOf(index), split.inserted, Deletions::kShow,
                       Caching::kBypass);
  CB_TRY(inserted.Seek(split.repeated_key.value_or("")));
  if (split.repeated_key && inserted.Valid()) return Reject(index, inserted);

  const IndexDefinition& definition = Definition(index);
  std::vector<std::uint32_t> key_columns;
  key_columns.reserve(definition.schema.key.size());
  for (const format::KeyPart& part : definition.schema.key) key_columns.push_back(part.column);
  std::vector<format::Value> entry(definition.schema.columns.size());
  std::string key;
  std::string previous;
  while (inserted.Valid()) {
    CB_TRY(inserted.Read(key_columns, entry));
    key.clear();
    if (definition.AppendUniqueKey(key, entry)) {
      if (key == previous || inserted.Shadows()) return Reject(index, inserted);
      CB_TRY(existing.SeekWithin(key, key));
      if (existing.Valid()) return Reject(index, inserted);
      previous.swap(key);
    }
    CB_TRY(inserted.Next());
  }
  indexes_[index].EndUnchecked();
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
