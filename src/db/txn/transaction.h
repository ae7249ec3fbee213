#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string_view>

#include "db/index/index_cursor.h"
#include "db/txn/table_writes.h"

namespace coldbase::db {

class Database;

enum class View : std::uint8_t {
  kSnapshot,  // The commits before the transaction's first such read.
  kNewest,    // Every commit that this server knows of, for reads that lock.
};

// Differs whenever a kNewest view of the table may differ.
struct TableVersion {
  std::shared_ptr<const Table> committed;
  std::uint64_t own_changes = 0;

  bool operator==(const TableVersion&) const = default;
};

// One client's transactions, one after another. For one thread at a time. Any call may use the
// network. After a failed change, roll back to a mark made before it.
class Transaction {
 public:
  explicit Transaction(Database& database);
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction() { RollBack(); }

  LockWait& lock_wait() { return context_.wait; }

  // Takes the snapshot, if there is none yet.
  Status TakeSnapshot();
  void ReleaseSnapshot() { snapshot_.reset(); }

  // The index as it is now, own changes included. Later changes do not show in the cursor.
  Result<std::unique_ptr<IndexCursor>> Read(const TableRef& table, std::uint32_t index, View view);
  // As EstimateRange, of the newest state that this server knows.
  Result<std::uint64_t> Estimate(const TableRef& table, std::uint32_t index, std::string_view low,
                                 std::string_view high);
  Result<TableVersion> VersionOf(const TableRef& table);
  // `key` is the whole primary key, or the unique part of another index's.
  Result<bool> Lock(const TableRef& table, std::uint32_t index, std::string_view key,
                    LockMode mode);

  // As in TableWrites. `next_auto_increment` is one more than the row's value, or zero.
  Status Insert(const TableRef& table, IndexEntries row, std::uint64_t next_auto_increment,
                bool may_defer);
  Status Update(const TableRef& table, IndexEntries old_row, IndexEntries new_row,
                std::uint64_t next_auto_increment);
  Status Delete(const TableRef& table, IndexEntries row);
  Status CheckDeferred(const TableRef& table);
  // After kDuplicateKey.
  const Duplicate& duplicate() const { return context_.duplicate; }
  bool HasChanges() const;
  // What the transaction has done to the table's row count.
  std::int64_t AddedRows(TableId table);

  // A point to roll back to, until it is released. Locks outlast a partial rollback.
  std::uint64_t Mark();
  void ReleaseMark(std::uint64_t mark) { context_.marks.live.erase(mark); }
  void RollBackTo(std::uint64_t mark);

  // Both end the transaction, whatever happens. After kUnknownOutcome it is wholly stored or wholly
  // not; after any other error it is not.
  Status Commit();
  void RollBack();

 private:
  Status EnsureFresh();
  Layers WithOwnChanges(const Table& table, std::uint32_t index);
  Result<TableWrites*> WritesTo(const TableRef& table);
  template <typename Change>
  Status Apply(const TableRef& table, std::uint64_t next_auto_increment, Change change);
  // Spills the largest buffers until what `measure` gives for the rest is at most `limit`.
  Status SpillDownTo(std::size_t limit, std::size_t (IndexWrites::*measure)() const);
  void CountMemory();
  Status Publish();

  Database& database_;
  WriteContext context_;
  Snapshot snapshot_;
  bool fresh_ = false;  // The journal has been read to its end during this transaction.
  std::map<TableId, TableWrites> writes_;
  std::size_t memory_bytes_ = 0;
};

}  // namespace coldbase::db
