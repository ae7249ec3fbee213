#include "db/txn/transaction.h"

#include <algorithm>

#include "base/crash_point.h"
#include "base/guard.h"
#include "db/database.h"
#include "db/index/statistics.h"

namespace coldbase::db {

Transaction::Transaction(Database& database)
    : database_(database), context_{.storage = database.storage(), .locks = database.locks()} {}

Status Transaction::TakeSnapshot() {
  if (snapshot_) return {};
  CB_ASSIGN(snapshot_, database_.Sync());
  fresh_ = true;
  return {};
}

Status Transaction::EnsureFresh() {
  if (fresh_) return {};
  CB_TRY(database_.Sync());
  fresh_ = true;
  return {};
}

Layers Transaction::WithOwnChanges(const Table& table, std::uint32_t index) {
  Layers layers = table.indexes[index];
  if (const auto own = writes_.find(table.id); own != writes_.end()) {
    own->second.indexes()[index].AppendLayers(layers);
  }
  return layers;
}

Result<std::unique_ptr<IndexCursor>> Transaction::Read(const TableRef& ref, std::uint32_t index,
                                                       View view) {
  CB_TRY(view == View::kSnapshot ? TakeSnapshot() : EnsureFresh());
  const Snapshot newest = context_.storage.journal.Current();
  CB_ASSIGN(const Table* table, newest->Resolve(ref));
  if (view == View::kSnapshot) {
    const std::uint64_t emptied_at = table->emptied_at;
    CB_ASSIGN(table, snapshot_->Resolve(ref));
    if (table->emptied_at != emptied_at) return TableChanged();
  }
  return std::make_unique<IndexCursor>(context_.storage.reader, table->SchemaOf(index),
                                       WithOwnChanges(*table, index));
}

Result<std::uint64_t> Transaction::Estimate(const TableRef& ref, std::uint32_t index,
                                            std::string_view low, std::string_view high) {
  const Snapshot newest = context_.storage.journal.Current();
  CB_ASSIGN(const Table* table, newest->Resolve(ref));
  return EstimateRange(context_.storage.reader, *table->SchemaOf(index),
                       WithOwnChanges(*table, index), low, high);
}

Result<TableVersion> Transaction::VersionOf(const TableRef& ref) {
  CB_TRY(EnsureFresh());
  const Snapshot newest = context_.storage.journal.Current();
  CB_TRY(newest->Resolve(ref));
  const auto own = writes_.find(ref.id);
  return TableVersion{*newest->tables.Find(ref.id),
                      own == writes_.end() ? 0 : own->second.changes()};
}

Result<bool> Transaction::Lock(const TableRef& table, std::uint32_t index, std::string_view key,
                               LockMode mode) {
  CB_TRY(EnsureFresh());
  return context_.locks.Lock(context_.owner, table.id, index, key, mode, context_.wait);
}

Result<TableWrites*> Transaction::WritesTo(const TableRef& ref) {
  if (const auto found = writes_.find(ref.id); found != writes_.end()) return &found->second;
  // The commit is checked against the journal in any case. Reading it first only spares a server
  // that shares its store from needless conflicts.
  if (context_.storage.settings.shared) CB_TRY(EnsureFresh());
  const Snapshot newest = context_.storage.journal.Current();
  CB_ASSIGN(const Table* table, newest->Resolve(ref));
  return &writes_.try_emplace(ref.id, context_, *table).first->second;
}

template <typename Change>
Status Transaction::Apply(const TableRef& table, std::uint64_t next_auto_increment, Change change) {
  const std::size_t limit = context_.storage.settings.write_buffer_bytes;
  if (memory_bytes_ > limit) CB_TRY(SpillDownTo(limit / 2, &IndexWrites::memory_bytes));
  CB_ASSIGN(TableWrites * writes, WritesTo(table));
  memory_bytes_ -= writes->memory_bytes();
  Status status = change(*writes);
  memory_bytes_ += writes->memory_bytes();
  if (status && writes->RaiseAutoIncrement(next_auto_increment)) {
    database_.counters().Raise(table.id, writes->emptied_at(), next_auto_increment);
  }
  return status;
}

Status Transaction::Insert(const TableRef& table, IndexEntries row,
                           std::uint64_t next_auto_increment, bool may_defer) {
  return Apply(table, next_auto_increment, [&](TableWrites& writes) -> Status {
    Status status = writes.Insert(row, may_defer);
    if (!status.Is(ErrorCode::kDuplicateKey) || fresh_) return status;
    // Another server may have deleted the row that is in the way.
    status = EnsureFresh();
    return status ? writes.Insert(row, may_defer) : status;
  });
}

Status Transaction::Update(const TableRef& table, IndexEntries old_row, IndexEntries new_row,
                           std::uint64_t next_auto_increment) {
  return Apply(table, next_auto_increment,
               [&](TableWrites& writes) { return writes.Update(old_row, new_row); });
}

Status Transaction::Delete(const TableRef& table, IndexEntries row) {
  return Apply(table, 0, [&](TableWrites& writes) { return writes.Delete(row); });
}

Status Transaction::CheckDeferred(const TableRef& table) {
  if (!writes_.contains(table.id)) return {};
  return Apply(table, 0, [](TableWrites& writes) { return writes.CheckDeferred(); });
}

bool Transaction::HasChanges() const {
  return !std::ranges::all_of(writes_, [](const auto& item) { return item.second.empty(); });
}

std::int64_t Transaction::AddedRows(TableId table) {
  const auto found = writes_.find(table);
  return found == writes_.end() ? 0 : found->second.indexes().front().added_rows();
}

Status Transaction::SpillDownTo(std::size_t limit, std::size_t (IndexWrites::*measure)() const) {
  std::vector<IndexWrites*> buffers;
  std::size_t total = 0;
  for (auto& [id, writes] : writes_) {
    for (IndexWrites& index : writes.indexes()) {
      buffers.push_back(&index);
      total += (index.*measure)();
    }
  }
  std::ranges::sort(buffers, std::greater(), measure);
  Status status;
  for (IndexWrites* index : buffers) {
    if (total <= limit || !status) break;
    total -= (index->*measure)();
    status = index->Spill();
  }
  CountMemory();
  return status;
}

void Transaction::CountMemory() {
  memory_bytes_ = 0;
  for (const auto& [id, writes] : writes_) memory_bytes_ += writes.memory_bytes();
}

std::uint64_t Transaction::Mark() {
  context_.marks.live.insert(context_.marks.now + 1);
  return ++context_.marks.now;
}

void Transaction::RollBackTo(std::uint64_t mark) {
  std::set<std::uint64_t>& live = context_.marks.live;
  live.erase(live.upper_bound(mark), live.end());
  for (auto& [id, writes] : writes_) {
    for (IndexWrites& index : writes.indexes()) index.RollBackTo(mark);
  }
  std::erase_if(writes_, [](const auto& item) { return item.second.empty(); });
  CountMemory();
}

Status Transaction::Commit() {
  Status status = Guarded([this] { return Publish(); });
  RollBack();
  return status;
}

Status Transaction::Publish() {
  std::erase_if(writes_, [](const auto& item) { return item.second.empty(); });
  if (writes_.empty()) return {};
  context_.marks.live.clear();
  for (auto& [id, writes] : writes_) {
    CB_TRY(writes.CheckDeferred());
    // The tail of a load belongs with the rest of it.
    for (IndexWrites& index : writes.indexes()) {
      if (index.has_runs()) CB_TRY(index.Spill());
    }
  }
  const Settings& settings = context_.storage.settings;
  CB_TRY(SpillDownTo(settings.inline_bytes, &IndexWrites::buffered_row_bytes));
  CB_TRY(database_.merger().MakeRoom());

  Operations operations;
  std::size_t bytes = 0;
  for (auto& [id, writes] : writes_) {
    operations.emplace_back(writes.Changes());
    for (const IndexWrites& index : writes.indexes()) bytes += index.buffered_row_bytes();
  }
  const auto commit = [&](const Catalog& catalog) -> Result<Operations> {
    if (context_.owner.stale()) {
      return Fail(ErrorCode::kConflict,
                  "another server changed the same rows; retry the transaction");
    }
    for (const auto& [id, writes] : writes_) CB_TRY(writes.Resolve(catalog));
    for (const Operation& operation : operations) {
      for (const IndexChanges& changes : std::get<WriteRows>(operation).indexes) {
        for (const Run& run : changes.runs) CB_TRY(CheckReserved(catalog, run));
      }
    }
    return operations;
  };
  CrashPoint("committing");
  CB_TRY(context_.storage.journal.Submit({commit, bytes}, settings.NewDeadline()));
  CrashPoint("committed");
  return {};
}

void Transaction::RollBack() {
  context_.locks.ReleaseAll(context_.owner);
  writes_.clear();
  memory_bytes_ = 0;
  context_.marks.live.clear();
  snapshot_.reset();
  fresh_ = false;
}

}  // namespace coldbase::db
