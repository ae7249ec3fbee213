#include "db/txn/write_set.h"

#include <algorithm>

namespace coldbase::db {
namespace {

// Lets the base tables check, or refuse, the changes that are about to be committed to them.
Status PrepareBaseTables(WriteContext& context, std::map<TableId, TableWrites>& tables) {
  const Snapshot state = context.journal.Current();
  std::vector<BaseChanges> changes;
  for (auto& [id, writes] : tables) {
    if (!writes.has_base_table()) continue;
    const auto table = writes.Resolve(*state);
    if (!table) continue;  // The table has changed, which Validate reports.
    CB_TRY(writes.Flush());
    writes.indexes().front().AppendLayers(changes.emplace_back(BaseChanges{*table}).layers);
  }
  if (changes.empty()) return {};
  CB_ASSIGN(BaseStore * base_store, context.base_tables.store());
  return base_store->PrepareCommit(context.journal, context.runs.reader(), changes);
}

}  // namespace

TableWrites* WriteSet::Find(TableId table) {
  const auto found = tables_.find(table);
  return found == tables_.end() ? nullptr : &found->second;
}

Result<TableWrites*> WriteSet::Find(const TableRef& ref) {
  TableWrites* writes = Find(ref.id);
  if (writes != nullptr && writes->ref().defined_at != ref.defined_at) return TableChanged();
  return writes;
}

bool WriteSet::HasChanges() const {
  return !std::ranges::all_of(tables_, [](const auto& item) { return item.second.empty(); });
}

std::vector<TableId> WriteSet::TablesWithBase() const {
  std::vector<TableId> ids;
  for (const auto& [id, writes] : tables_) {
    if (writes.has_base_table() && !writes.empty()) ids.push_back(id);
  }
  return ids;
}

Result<TableWrites*> WriteSet::Open(const TableRef& ref) {
  if (auto writes = Find(ref); !writes || *writes != nullptr) return writes;
  const Snapshot newest = context_.journal.Current();
  CB_ASSIGN(const Table* table, newest->Resolve(ref));
  return &tables_.try_emplace(ref.id, context_, ref, *table).first->second;
}

std::vector<IndexWrites*> WriteSet::PickBuffersToSpill(std::size_t limit, Measure measure) {
  std::vector<IndexWrites*> buffers;
  for (auto& [id, writes] : tables_) {
    for (IndexWrites& index : writes.indexes()) buffers.push_back(&index);
  }
  std::ranges::sort(buffers, std::greater(), measure);
  for (std::size_t kept = 0; !buffers.empty(); buffers.pop_back()) {
    kept += (buffers.back()->*measure)();
    if (kept > limit) break;
  }
  return buffers;
}

Status WriteSet::Spill(const std::vector<IndexWrites*>& buffers, RunBatch* batch) {
  Status status;
  for (IndexWrites* index : buffers) {
    if (status) status = index->Spill(batch);
  }
  RecountMemory();
  return status;
}

void WriteSet::RecountMemory() {
  memory_bytes_ = 0;
  for (const auto& [id, writes] : tables_) memory_bytes_ += writes.memory_bytes();
  context_.memory.Set(memory_bytes_);
}

void WriteSet::RollBackTo(std::uint64_t savepoint) {
  for (auto& [id, writes] : tables_) writes.RollBackTo(savepoint);
  std::erase_if(tables_, [](const auto& item) { return item.second.empty(); });
  RecountMemory();
}

void WriteSet::Clear() {
  tables_.clear();
  sealed_.clear();
  RecountMemory();
}

Result<std::size_t> WriteSet::Seal(std::size_t inline_bytes) {
  std::erase_if(tables_, [](const auto& item) { return item.second.empty(); });
  context_.savepoints.live.clear();
  for (auto& [id, writes] : tables_) CB_TRY(writes.CheckDeferred());

  CB_TRY(PrepareBaseTables(context_, tables_));
  auto buffers = PickBuffersToSpill(inline_bytes, &IndexWrites::buffered_row_bytes);
  // If an index already has runs, its remaining entries are spilled too, so that a load ends up
  // wholly in runs.
  for (auto& [id, writes] : tables_) {
    for (IndexWrites& index : writes.indexes()) {
      if (index.has_runs()) buffers.push_back(&index);
    }
  }
  RunBatch batch{.expected_runs = buffers.size()};
  CB_TRY(Spill(buffers, &batch));
  CB_TRY(batch.blocks.Send(context_.runs.store(), context_.settings));

  std::size_t bytes = 0;
  for (auto& [id, writes] : tables_) {
    sealed_.push_back(writes.Changes());
    for (const IndexChanges& changes : sealed_.back().indexes) bytes += changes.rows.size();
  }
  return bytes;
}

Result<std::vector<WriteRows>> WriteSet::Validate(const Catalog& catalog) const {
  if (context_.owner->stale()) {
    return Fail(ErrorCode::kConflict,
                "another server changed the same rows; retry the transaction");
  }
  std::vector<WriteRows> writes;
  for (const WriteRows& write : sealed_) {
    const TableWrites& table = tables_.at(write.table);
    const auto current = table.Resolve(catalog);
    // A temporary table can be dropped in the middle of a transaction.
    if (!current && table.temporary()) continue;
    if (!current) return Fail(current.error());
    if (const DdlLock* ddl_lock =
            catalog.DdlLockAgainst(context_.journal.server(), (*current)->name)) {
      return DdlLocked(ErrorCode::kConflict, *ddl_lock);
    }
    for (const IndexChanges& changes : write.indexes) {
      for (const Run& run : changes.runs) CB_TRY(CheckReserved(catalog, run));
    }
    writes.push_back(write);
  }
  return writes;
}

}  // namespace coldbase::db
