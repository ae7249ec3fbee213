#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "db/catalog/catalog.h"
#include "db/compaction/open_snapshots.h"
#include "db/index/dead_ranges.h"
#include "db/txn/index_writes.h"
#include "db/txn/lock_table.h"
#include "db/txn/unique_check.h"
#include "db/txn/write_budget.h"

namespace coldbase::db {

// A row as its indexes hold it: one entry for each index, with the primary index first.
using IndexEntries = std::span<const format::Row>;

// The existing row that has the same unique key as a new row.
struct Duplicate {
  TableId table = 0;
  std::uint32_t index = 0;
  std::string primary_key;
};

// What the tables of one transaction share.
struct WriteContext {
  const Settings& settings;
  Journal& journal;
  RunStore& runs;
  BaseTables& base_tables;
  LockTable& locks;
  WriteBudget::Share memory;
  std::unique_ptr<LockTable::Owner> owner = std::make_unique<LockTable::Owner>();
  std::shared_ptr<SnapshotSlot> snapshot;
  LockWait wait;
  Savepoints savepoints;
  Duplicate duplicate;  // Set along with kDuplicateKey.
};

// One transaction's changes to one table. It takes the locks and enforces unique keys. A change
// that returns an error has changed nothing, except when the store fails during a bulk load.
class TableWrites {
 public:
  TableWrites(WriteContext& context, const TableRef& ref, const Table& table);

  // With `may_defer`, a long load stops checking for duplicates row by row. CheckDeferred must then
  // be called before any other kind of change.
  Status Insert(IndexEntries row, bool may_defer);
  // The old row must be locked, and be the newest version.
  Status Update(IndexEntries old_row, IndexEntries new_row);
  Status Delete(IndexEntries row);
  // Makes the commit raise the table's AUTO_INCREMENT counter to `next`. Returns false if this
  // transaction has already asked for that value or a higher one.
  bool RaiseAutoIncrement(std::uint64_t next) {
    return next > std::exchange(auto_increment_, std::max(auto_increment_, next));
  }
  const TableRef& ref() const { return ref_; }
  std::uint64_t emptied_at() const { return emptied_at_; }

  // Does the deferred checks for duplicates, in one ordered pass. After kDuplicateKey the
  // duplicates remain until a rollback.
  Status CheckDeferred();

  // Calls IndexWrites::Flush on every index.
  Status Flush();

  void RollBackTo(std::uint64_t savepoint);

  // Returns a filter that hides outdated entries of a secondary index, or null if there are none. A
  // transaction reads from its snapshot, but changes the newest version of a row. If the snapshot
  // has an older version, the change does not delete that version's index entry, so without the
  // filter the transaction would see the row twice.
  IndexCursor::Filter OutdatedEntryFilter(std::uint32_t index) const;

  // The dead ranges that rest on these changes.
  std::shared_ptr<DeadRanges> dead_ranges() {
    if (!dead_ranges_) dead_ranges_ = std::make_shared<DeadRanges>();
    return dead_ranges_;
  }

  bool temporary() const { return temporary_; }
  bool has_base_table() const { return definition_->base.has_value(); }
  std::span<IndexWrites> indexes() { return indexes_; }
  std::size_t memory_bytes() const;
  std::uint64_t changes() const { return changes_; }
  bool empty() const { return indexes_.front().empty(); }
  // Returns the table, or kTableChanged if it has been redefined, emptied or dropped.
  Result<const Table*> Resolve(const Catalog& catalog) const;
  WriteRows Changes() const;

 private:
  const IndexDefinition& Definition(std::size_t index) const { return definition_->indexes[index]; }
  // Locks the entry's unique key, and stores that key in `key`. Returns false if the entry has no
  // unique key.
  Result<bool> LockUnique(std::uint32_t index, format::Row entry, std::string& key);
  Status CheckAbsent(std::uint32_t index, std::string_view unique_key, bool may_defer);
  // For a table with a base table, returns the row with its BaseTable::changes_column filled in.
  // `old_row` is empty if the key is new.
  Result<format::Row> AddChangeList(format::Row old_row, format::Row row);
  // Returns whether the row has changed since the snapshot, and if so records its key.
  Result<bool> NoteIfSnapshotOutdated(format::Row row);
  Failure ReportDuplicate(std::uint32_t index, IndexCursor& existing);
  // Encodes the entry's key into `key_`, where PutUnderKey expects it.
  void EncodeKey(std::uint32_t index, format::Row entry);
  void PutUnderKey(std::uint32_t index, format::Row entry, bool deleted, int added_rows);
  void Put(std::uint32_t index, format::Row entry, bool deleted, int added_rows);

  WriteContext& context_;
  const TableRef ref_;
  const std::uint64_t emptied_at_;
  const bool temporary_;
  const std::shared_ptr<const TableDefinition> definition_;
  std::vector<IndexWrites> indexes_;
  std::uint64_t auto_increment_ = 0;
  std::uint64_t changes_ = 0;  // Rows inserted, updated or deleted.
  UniqueCheck unique_;
  std::shared_ptr<const BaseTable> base_;  // Null until it is first needed.
  // A row has been deleted, so the base table may still have data under a new row's key.
  bool deleted_any_ = false;
  // The table has no committed rows, and this transaction holds every key. So a load need not look
  // at the newest state for each row. If another server adds rows, the commit fails.
  bool stays_empty_ = false;
  std::vector<format::Value> annotated_row_;
  std::string change_list_;
  // For a row whose version in the snapshot is outdated, the savepoint and the value of `changes_`
  // at this transaction's first change to the row.
  struct OutdatedRow {
    std::uint64_t savepoint = 0;
    std::uint64_t change = 0;
  };
  std::shared_ptr<std::map<std::string, OutdatedRow>> outdated_rows_;  // By primary key.
  std::shared_ptr<DeadRanges> dead_ranges_;
  std::string key_;
  std::string other_key_;
  std::string encoded_;
};

}  // namespace coldbase::db
