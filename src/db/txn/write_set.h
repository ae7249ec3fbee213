#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "db/txn/table_writes.h"

namespace coldbase::db {

// One transaction's changes to all tables, within its share of memory.
class WriteSet {
 public:
  explicit WriteSet(WriteContext& context) : context_(context) {}

  // Null if the table has no changes.
  TableWrites* Find(TableId table);
  // As Find, or kTableChanged if they were made under another definition.
  Result<TableWrites*> Find(const TableRef& ref);
  bool HasChanges() const;
  std::vector<TableId> TablesWithBase() const;

  // Makes room, and then lets `change` loose on the table's TableWrites.
  template <typename Change>
  Status Apply(const TableRef& table, Change change) {
    const std::size_t limit = context_.settings.write_buffer_bytes;
    if (memory_bytes_ > limit)
      CB_TRY(Spill(Largest(limit / 2, &IndexWrites::memory_bytes), nullptr));
    CB_ASSIGN(TableWrites * writes, Open(table));
    memory_bytes_ -= writes->memory_bytes();
    Status status = change(*writes);
    memory_bytes_ += writes->memory_bytes();
    return status;
  }

  void RollBackTo(std::uint64_t mark);
  void Clear();

  // Stores whatever will not travel in the journal entry, and returns how many bytes will. Only
  // Decide and Clear may follow.
  Result<std::size_t> Seal(std::size_t inline_bytes);
  // What to append, if the changes can still be applied to this state.
  Result<std::vector<WriteRows>> Decide(const Catalog& catalog) const;

 private:
  using Measure = std::size_t (IndexWrites::*)() const;

  Result<TableWrites*> Open(const TableRef& ref);
  // The buffers to spill so that what `measure` gives for the rest is at most `limit`.
  std::vector<IndexWrites*> Largest(std::size_t limit, Measure measure);
  Status Spill(const std::vector<IndexWrites*>& buffers, RunBatch* batch);
  void CountMemory();

  WriteContext& context_;
  std::map<TableId, TableWrites> tables_;
  std::size_t memory_bytes_ = 0;
  std::vector<WriteRows> sealed_;
};

}  // namespace coldbase::db
