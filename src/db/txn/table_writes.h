#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "db/catalog/catalog.h"
#include "db/txn/index_writes.h"
#include "db/txn/lock_table.h"
#include "db/txn/unique_check.h"

namespace coldbase::db {

// A row as its indexes hold it: one entry for each, the primary's first.
using IndexEntries = std::span<const format::Row>;

// The row that is in a new one's way.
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
  std::unique_ptr<LockTable::Owner> owner = std::make_unique<LockTable::Owner>();
  Snapshot snapshot;  // Null until one is taken.
  LockWait wait;
  Savepoints savepoints;
  Duplicate duplicate;  // Set along with kDuplicateKey.
};

// One transaction's changes to one table. It takes the locks and keeps unique keys unique. A change
// that returns an error has changed nothing, unless it was a load's and the store failed.
class TableWrites {
 public:
  TableWrites(WriteContext& context, const TableRef& ref, const Table& table);

  // With `may_defer`, a long load stops looking for duplicates row by row, and CheckDeferred must
  // come before any other kind of change.
  Status Insert(IndexEntries row, bool may_defer);
  // The old row must be the newest, and locked.
  Status Update(IndexEntries old_row, IndexEntries new_row);
  Status Delete(IndexEntries row);
  // False if it was as high already.
  bool RaiseAutoIncrement(std::uint64_t next) {
    return next > std::exchange(auto_increment_, std::max(auto_increment_, next));
  }
  const TableRef& ref() const { return ref_; }
  std::uint64_t emptied_at() const { return emptied_at_; }

  // One ordered pass for the duplicates that were not looked for. After kDuplicateKey they are
  // still there, until a rollback.
  Status CheckDeferred();

  // As IndexWrites::Flush.
  Status Flush();

  void RollBackTo(std::uint64_t mark);

  // Changes apply to the newest version of a row. Where the snapshot has another, its entries in
  // this secondary index must not show beside the changed row's. Empty if there are none.
  IndexCursor::Filter OvertakenEntries(std::uint32_t index) const;

  bool temporary() const { return temporary_; }
  bool has_base_table() const { return definition_->base.has_value(); }
  std::span<IndexWrites> indexes() { return indexes_; }
  std::size_t memory_bytes() const;
  std::uint64_t changes() const { return changes_; }
  bool empty() const { return indexes_.front().empty(); }
  // kTableChanged unless the changes can still be applied.
  Result<const Table*> Resolve(const Catalog& catalog) const;
  WriteRows Changes() const;

 private:
  const IndexDefinition& Definition(std::size_t index) const { return definition_->indexes[index]; }
  // Locks the entry's unique key, and leaves it in `key`. False if it has none.
  Result<bool> LockUnique(std::uint32_t index, format::Row entry, std::string& key);
  Status CheckAbsent(std::uint32_t index, std::string_view unique_key, bool may_defer);
  // The row of a CELLS table, saying which cells to write. `old_row` is empty for a new key.
  Result<format::Row> WithChanges(format::Row old_row, format::Row row);
  // Whether the snapshot's version of the row is not the newest.
  Result<bool> NoteIfOvertaken(format::Row row);
  Failure Reject(std::uint32_t index, IndexCursor& holder);
  // Sets key_.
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
  bool erased_ = false;  // A row has been deleted, so HBase may have cells under a new row's key.
  std::vector<format::Value> noted_;
  std::string note_;
  struct Overtaken {
    std::uint64_t mark = 0;
    std::uint64_t change = 0;
  };
  std::shared_ptr<std::map<std::string, Overtaken>> overtaken_;  // By primary key.
  std::string key_;
  std::string other_key_;
  std::string encoded_;
};

}  // namespace coldbase::db
