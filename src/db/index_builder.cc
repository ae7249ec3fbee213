#include "db/index_builder.h"

#include <algorithm>
#include <utility>

#include "db/txn/index_writes.h"
#include "format/key.h"
#include "format/row.h"

namespace coldbase::db {
namespace {

// A memtable grows, and is built anew when a checkpoint is loaded, so its id does not say enough.
bool HoldSameEntries(const Layer& left, const Layer& right) {
  if (left.run && right.run) return left.run->id == right.run->id;
  return left.memtable == right.memtable && left.memtable_entries == right.memtable_entries;
}

// Looks rows up in one state of a table, by ascending keys. The layers that this state has of its
// own are walked, and the shared layers below them are searched only for keys that those lack.
class RowsOfState {
 public:
  RowsOfState(BlockReader& reader, const std::shared_ptr<const format::Schema>& schema,
              std::span<const Layer> layers, std::size_t shared)
      : own_(reader, schema, layers.subspan(shared), Tombstones::kShow, Caching::kBypass),
        shared_(reader, schema, layers.first(shared)),
        row_(schema->columns.size()) {}

  IndexCursor& own() { return own_; }

  // Returns an empty row if there is none. `key` must not be past the next key of own().
  Result<format::Row> Find(std::string_view key, std::span<const std::uint32_t> columns) {
    const bool is_own = IsAt(key);
    if (!is_own) CB_TRY(shared_.Find(key));
    IndexCursor& cursor = is_own ? own_ : shared_;
    if (!cursor.Valid() || cursor.deleted()) return format::Row();
    CB_TRY(cursor.Read(columns, row_));
    return format::Row(row_);
  }
  Status MovePast(std::string_view key) { return IsAt(key) ? own_.Next() : Status(); }

 private:
  bool IsAt(std::string_view key) { return own_.Valid() && own_.key() == key; }

  IndexCursor own_;
  IndexCursor shared_;
  std::vector<format::Value> row_;
};

}  // namespace

Status BuiltIndexes::CheckCurrent(const Catalog& catalog, TableId table) const {
  if (!indexes.empty() && catalog.Find(table)->written_at != written_at) {
    return Fail(ErrorCode::kConflict,
                "a commit reached the table after its new index was built; run the ALTER again");
  }
  for (const BuiltIndex& index : indexes) {
    for (const Run& run : index.runs) CB_TRY(CheckReserved(catalog, run));
  }
  return {};
}

// Sorts the entries of one round into runs, within the memory of one transaction.
class IndexBuilder::Round {
 public:
  explicit Round(IndexBuilder& builder) : builder_(builder) {
    writes_.reserve(builder.indexes_.size());
    for (const NewIndex& added : builder.indexes_)
      writes_.emplace_back(builder.runs_, savepoints_, builder.SchemaOf(added.index));
  }

  std::uint64_t rows() const { return rows_; }

  // Either row may be empty. The tombstone comes first, so that an entry with the same key wins.
  Status Replace(format::Row before, format::Row after) {
    ++rows_;
    std::size_t memory_bytes = 0;
    for (std::size_t number = 0; number < writes_.size(); ++number) {
      if (!before.empty()) Put(number, before, /*deleted=*/true);
      if (!after.empty()) Put(number, after, /*deleted=*/false);
      memory_bytes += writes_[number].memory_bytes();
    }
    return memory_bytes > builder_.runs_.settings().write_buffer_bytes ? Spill() : Status();
  }

  Status Finish() {
    CB_TRY(Spill());
    for (std::size_t number = 0; number < writes_.size(); ++number)
      writes_[number].AppendLayers(builder_.layers_[number]);
    return {};
  }

 private:
  void Put(std::size_t number, format::Row row, bool deleted) {
    const NewIndex& added = builder_.indexes_[number];
    const format::Schema& schema = builder_.definition_->indexes[added.index].schema;
    const format::Row entry = added.entry_of(row);
    key_.clear();
    format::AppendKey(key_, schema, entry);
    encoded_.clear();
    format::AppendRow(encoded_, schema, entry, deleted);
    writes_[number].Add(key_, encoded_, 0);
  }

  Status Spill() {
    for (IndexWrites& writes : writes_) CB_TRY(writes.Spill());
    return {};
  }

  IndexBuilder& builder_;
  const Savepoints savepoints_{};
  std::vector<IndexWrites> writes_;
  std::uint64_t rows_ = 0;
  std::string key_;
  std::string encoded_;
};

IndexBuilder::IndexBuilder(RunStore& runs, std::shared_ptr<const TableDefinition> definition,
                           std::vector<NewIndex> indexes, std::vector<std::uint32_t> columns)
    : runs_(runs),
      definition_(std::move(definition)),
      indexes_(std::move(indexes)),
      columns_(std::move(columns)),
      layers_(indexes_.size()) {}

Result<std::uint64_t> IndexBuilder::CatchUp(const Table& table, const Progress& progress) {
  const Layers& rows = table.indexes.front();
  Round round(*this);
  if (!written_at_) {
    CB_TRY(AddAllRows(rows, round, progress));
  } else if (written_at_ != table.written_at) {
    CB_TRY(AddChangedRows(rows, round, progress));
  }
  rows_ = rows;
  written_at_ = table.written_at;

  std::vector<std::size_t> earlier_layers;
  earlier_layers.reserve(layers_.size());
  for (const Layers& layers : layers_) earlier_layers.push_back(layers.size());
  CB_TRY(round.Finish());
  for (std::size_t number = 0; number < indexes_.size(); ++number)
    CB_TRY(CheckUnique(number, earlier_layers[number], progress));
  return round.rows();
}

Status IndexBuilder::AddAllRows(const Layers& rows, Round& round, const Progress& progress) {
  IndexCursor cursor(runs_.reader(), SchemaOf(0), rows, Tombstones::kSkip, Caching::kBypass);
  cursor.SetColumns(columns_);
  std::vector<format::Value> row(SchemaOf(0)->columns.size());
  CB_TRY(cursor.Seek(""));
  while (cursor.Valid()) {
    CB_TRY(cursor.Read(columns_, row));
    CB_TRY(round.Replace({}, row));
    CB_TRY(progress(1));
    CB_TRY(cursor.Next());
  }
  return {};
}

// A row that differs has its key in a layer that only one of the two states has. That may be the
// older state, since a compaction can have dropped both a row and its tombstone.
Status IndexBuilder::AddChangedRows(const Layers& rows, Round& round, const Progress& progress) {
  const std::size_t shared = std::ranges::mismatch(rows_, rows, HoldSameEntries).in2 - rows.begin();
  RowsOfState older(runs_.reader(), SchemaOf(0), rows_, shared);
  RowsOfState newer(runs_.reader(), SchemaOf(0), rows, shared);
  for (RowsOfState* state : {&older, &newer}) {
    state->own().SetColumns(columns_);
    CB_TRY(state->own().Seek(""));
  }
  std::string key;
  while (older.own().Valid() || newer.own().Valid()) {
    const bool older_is_next =
        !newer.own().Valid() || (older.own().Valid() && older.own().key() < newer.own().key());
    key = (older_is_next ? older : newer).own().key();
    CB_ASSIGN(const format::Row before, older.Find(key, columns_));
    CB_ASSIGN(const format::Row after, newer.Find(key, columns_));
    const auto differs = [&](std::uint32_t column) { return before[column] != after[column]; };
    if (before.size() != after.size() || (!after.empty() && std::ranges::any_of(columns_, differs)))
      CB_TRY(round.Replace(before, after));
    CB_TRY(progress(0));
    CB_TRY(older.MovePast(key));
    CB_TRY(newer.MovePast(key));
  }
  return {};
}

Status IndexBuilder::CheckUnique(std::size_t number, std::size_t first_layer,
                                 const Progress& progress) {
  const std::uint32_t index = indexes_[number].index;
  const IndexDefinition& definition = definition_->indexes[index];
  if (definition.unique_parts == 0) return {};
  const std::span<const Layer> layers = layers_[number];
  IndexCursor added(runs_.reader(), SchemaOf(index), layers.subspan(first_layer), Tombstones::kSkip,
                    Caching::kBypass);
  IndexCursor all(runs_.reader(), SchemaOf(index), layers, Tombstones::kSkip, Caching::kBypass);
  std::vector<format::Value> entry;
  std::string key;
  std::string previous;
  CB_TRY(added.Seek(""));
  while (added.Valid()) {
    CB_TRY(added.ReadAll(entry));
    key.clear();
    if (definition.AppendUniqueKey(key, entry)) {
      if (first_layer > 0) {
        CB_TRY(all.SeekWithin(key, key));
        if (all.Valid()) CB_TRY(all.Next());
      }
      if (key == previous || all.Valid()) return ReportDuplicate(index, entry);
      previous.swap(key);
    }
    CB_TRY(progress(0));
    CB_TRY(added.Next());
  }
  return {};
}

Failure IndexBuilder::ReportDuplicate(std::uint32_t index, format::Row entry) {
  std::string key;
  definition_->AppendPrimaryKey(key, index, entry);
  IndexCursor& cursor = duplicate_cursor_.emplace(runs_.reader(), SchemaOf(0), rows_);
  CB_TRY(cursor.Find(key));
  if (!cursor.Valid()) return Fail(ErrorCode::kInternal, "a new index has an entry for no row");
  duplicate_row_.resize(SchemaOf(0)->columns.size());
  CB_TRY(cursor.Read(columns_, duplicate_row_));
  duplicate_ = {index, duplicate_row_};
  return Fail(ErrorCode::kDuplicateKey, "duplicate key");
}

BuiltIndexes IndexBuilder::built() const {
  BuiltIndexes built{.written_at = written_at_.value_or(0)};
  for (std::size_t number = 0; number < indexes_.size(); ++number) {
    BuiltIndex& index = built.indexes.emplace_back();
    index.id = definition_->indexes[indexes_[number].index].id;
    for (const Layer& layer : layers_[number]) index.runs.push_back(*layer.run);
  }
  return built;
}

}  // namespace coldbase::db
