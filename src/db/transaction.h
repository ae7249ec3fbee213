#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "db/index/index_cursor.h"
#include "db/txn/write_set.h"

namespace coldbase::db {

// Transactions, and how they commit.
//
// A transaction keeps its changes in a WriteSet and locks the unique keys that they touch. No other
// transaction sees a change until one journal entry publishes all of them, so there is no undo log.
//
// A commit in one phase (Commit):
//
// 1. The transaction finishes its deferred uniqueness checks, and lets the base tables refuse
//    changes that they could not show. This comes first because a commit cannot be taken back. If
//    the memtables are over their limit, it also flushes them.
// 2. It writes the changes that are too large for a journal entry as runs, under ids that an
//    earlier entry reserved. The blocks must be stored before an entry names them. A crash here
//    leaves only pending runs, which garbage collection deletes.
// 3. It appends one entry with the remaining rows and the names of those runs. Concurrent commits
//    share the entry (group commit). Just before the write, the changes are validated against the
//    newest catalog: no other server has changed a locked key or holds a DDL lock on a table, the
//    definitions are the same, and the runs are still reserved. The entry is one conditional write,
//    and is the commit point: a crash leaves all of the changes or none.
// 4. It releases its locks. This comes last, so that the next holder of a key reads the new row.
// 5. The caller passes TablesWithBase() to the Applier (base_table/applier.h). After a crash before
//    that, readers find the commit in the layers until a background thread applies it.
//
// A commit in two phases (Prepare, then PreparedSet) begins with the same two steps, and goes on:
//
// 3. The transaction's XID is synced to the local file of prepared transactions. The SQL server's
//    recovery asks only once which transactions are prepared, perhaps while the store is
//    unreachable, so this file must list every prepare that may have landed. After a crash from
//    here on, recovery finds the transaction undecided and chooses its outcome.
// 4. A PrepareWrites entry stores the changes without showing them. It is validated like the entry
//    of a one-phase commit, and no conflict can arise after it. The locks pass to the PreparedSet,
//    and other servers take the same locks when they replay the entry.
// 5. For XA, the local record is tentative until now, and a restart rolls a tentative transaction
//    back. Otherwise an external coordinator could commit a listed transaction whose entry never
//    landed. The record is now confirmed and synced.
// 6. The caller chooses the outcome with PreparedSet::Decide, which changes only memory. After a
//    crash, recovery finds the transaction undecided and chooses again, from the coordinator's log.
// 7. PreparedSet::Finish appends a FinishPrepared entry, which shows or discards the changes, and
//    then releases the locks. If the store does not answer, the outcome is synced to the local file
//    instead. It then survives a crash, and is appended before this server reads again.
//    A crash after the entry may leave the local record behind. Recovery then finishes the
//    transaction a second time, which changes nothing.

class Database;

enum class View : std::uint8_t {
  kSnapshot,  // The commits made before the transaction's first read in this view.
  kNewest,    // Every commit that this server knows of. For locking reads, and for base tables.
};

// Identifies what a kNewest view of a table shows. If two versions are equal, so are the views.
struct TableVersion {
  std::shared_ptr<const Table> committed;
  std::uint64_t own_changes = 0;

  bool operator==(const TableVersion&) const = default;
};

// Runs one client's transactions, one after another. For one thread at a time. Any call may use the
// network. After a change fails, the caller must roll back to a savepoint that was set before it.
class Transaction {
 public:
  explicit Transaction(Database& database);
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction() { RollBack(); }

  LockWait& lock_wait() { return context_.wait; }

  // Takes the snapshot, if there is none yet.
  Status TakeSnapshot();
  // Takes the snapshot now. If that fails, later reads of the snapshot return the error.
  void PinSnapshot(Deadline deadline);
  bool pinned() const { return pinned_; }
  void ReleaseSnapshot();

  // Reads the journal to its end, unless this transaction has already done so.
  Status EnsureFresh();
  bool fresh() const { return fresh_; }
  // Says that the statement has just read the journal to its end, so it need not do so again.
  void set_just_synced(bool synced) { just_synced_ = synced; }
  // Makes the next read look for other servers' commits again.
  void MarkStale() { fresh_ = false; }
  // Makes commits write their rows as runs, however few the rows are, so that the next read of them
  // comes from the store.
  void set_commit_to_runs(bool always) { commit_to_runs_ = always; }

  // Opens a cursor on the index, with this transaction's own changes. Changes that are made later
  // do not show in the cursor.
  Result<std::unique_ptr<IndexCursor>> Read(const TableRef& ref, std::uint32_t index, View view,
                                            Caching caching = Caching::kUse);
  // Calls EstimateRange on the newest state that this server knows.
  Result<std::uint64_t> Estimate(const TableRef& ref, std::uint32_t index, std::string_view low,
                                 std::string_view high);
  // Returns the number of rows in the view, from the count that the journal keeps.
  Result<std::uint64_t> CountRows(const TableRef& ref, View view);
  Result<TableVersion> VersionOf(const TableRef& ref);

  // Calls LockTable::Lock. `key` is the whole primary key, or the unique part of a secondary
  // index's key. Without `wait`, a key that is taken fails with kLockTimeout at once.
  Result<bool> Lock(const TableRef& table, std::uint32_t index, std::string_view key, LockMode mode,
                    bool wait = true);
  // Only for a key that Lock has just reported as newly locked, and whose row is unchanged.
  void Unlock(const TableRef& table, std::uint32_t index, std::string_view key);
  bool HasLocks() const { return !context_.owner->empty(); }

  // See TableWrites. `next_auto_increment` is one more than the row's AUTO_INCREMENT value, or zero
  // if it has none.
  Status Insert(const TableRef& table, IndexEntries row, std::uint64_t next_auto_increment,
                bool may_defer);
  Status Update(const TableRef& table, IndexEntries old_row, IndexEntries new_row,
                std::uint64_t next_auto_increment);
  Status Delete(const TableRef& table, IndexEntries row);
  Status CheckDeferred(const TableRef& table);
  // After kDuplicateKey, identifies the conflicting row.
  const Duplicate& duplicate() const { return context_.duplicate; }
  bool HasChanges() const { return writes_.HasChanges(); }
  // The changed tables that have base tables. Give them to the Applier after the commit.
  std::vector<TableId> TablesWithBase() const { return writes_.TablesWithBase(); }
  // Returns the rows that the transaction has inserted into the table, minus those it has deleted.
  std::int64_t AddedRows(TableId table);

  // Returns a savepoint, which is valid until it is released. Rolling back to it keeps all locks.
  std::uint64_t SetSavepoint();
  void ReleaseSavepoint(std::uint64_t savepoint) { context_.savepoints.live.erase(savepoint); }
  void RollBackTo(std::uint64_t savepoint);

  // Commit, Prepare and RollBack end the transaction, even if they fail. If Commit returns
  // kUnknownOutcome, either all changes are stored or none. After any other error, none are.
  Status Commit();
  // On success the transaction lives on in the PreparedSet under the returned id, and can no longer
  // fail. `external` is for XA, whose coordinator may commit whatever is listed after a crash.
  Result<std::uint64_t> Prepare(std::string xid, bool external);
  void RollBack();

 private:
  Status TakeSnapshot(Deadline deadline);
  // Returns the newest state. With `finish_commits`, it first appends the outcomes that other
  // threads have decided and not yet appended. If the store refuses that entry, the tables of those
  // commits are added to `incomplete_tables_`.
  Result<Snapshot> CatchUp(bool finish_commits, Deadline deadline);
  // Takes the snapshot or reads the journal, as the view requires. Fails for an incomplete table.
  Status PrepareToRead(TableId table, View view);
  // Returns the committed table in that view. `state` is the newest state, and has the table.
  Result<std::shared_ptr<const Table>> TableIn(View view, const Catalog& state, TableId id) const;
  template <typename Change>
  Status ApplyChange(const TableRef& table, std::uint64_t next_auto_increment, Change change);
  // Does the steps of a commit that come before its entry. Returns the bytes of rows for the entry.
  Result<std::size_t> StageWrites();

  Database& database_;
  WriteContext context_;
  WriteSet writes_;
  std::optional<Error> snapshot_error_;
  // These tables have a decided commit that the journal lacks, so reading them would miss it.
  std::set<TableId> incomplete_tables_;
  bool just_synced_ = false;
  bool pinned_ = false;
  bool commit_to_runs_ = false;
  bool fresh_ = false;  // The journal has been read to its end during this transaction.
};

}  // namespace coldbase::db
