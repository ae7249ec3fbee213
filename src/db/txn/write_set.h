#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "db/txn/table_writes.h"

namespace coldbase::db {

// One transaction's changes to all tables. It spills buffers to runs to stay within its memory
// limit.
class WriteSet {
 public:
  explicit WriteSet(WriteContext& context) : context_(context) {}

  // Null if the table has no changes.
  TableWrites* Find(TableId table);
  // Like the other Find, but fails with kTableChanged if the changes were made under another
  // definition.
  Result<TableWrites*> Find(const TableRef& ref);
  bool HasChanges() const;
  std::vector<TableId> TablesWithBase() const;

  // Spills buffers if the write set is over its limit, and then calls `change` with the table's
  // TableWrites.
  template <typename Change>
  Status Apply(const TableRef& table, Change change) {
    const std::size_t limit = context_.memory.limit();
    if (memory_bytes_ > limit)
      CB_TRY(Spill(PickBuffersToSpill(limit / 2, &IndexWrites::memory_bytes), nullptr));
    CB_ASSIGN(TableWrites * writes, Open(table));
    memory_bytes_ -= writes->memory_bytes();
    Status status = change(*writes);
    memory_bytes_ += writes->memory_bytes();
    context_.memory.Set(memory_bytes_);
    return status;
  }

  void RollBackTo(std::uint64_t savepoint);
  void Clear();

  // Prepares the changes for the commit. About `inline_bytes` of rows may stay in memory to travel
  // in the journal entry, and the rest are written as runs. Returns the size of the rows that stay.
  // Only Validate and Clear may follow.
  Result<std::size_t> Seal(std::size_t inline_bytes);
  // Returns the operations to append, or an error if the changes conflict with this state.
  Result<std::vector<WriteRows>> Validate(const Catalog& catalog) const;

 private:
  using Measure = std::size_t (IndexWrites::*)() const;

  Result<TableWrites*> Open(const TableRef& ref);
  // Picks buffers to spill, the largest first, until the remaining buffers total at most `limit` by
  // `measure`.
  std::vector<IndexWrites*> PickBuffersToSpill(std::size_t limit, Measure measure);
  Status Spill(const std::vector<IndexWrites*>& buffers, RunBatch* batch);
  void RecountMemory();

  WriteContext& context_;
  std::map<TableId, TableWrites> tables_;
  std::size_t memory_bytes_ = 0;
  std::vector<WriteRows> sealed_;
};

}  // namespace coldbase::db
