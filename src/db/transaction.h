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

class Database;

enum class View : std::uint8_t {
  kSnapshot,  // The commits before the transaction's first such read.
  kNewest,    // Every commit that this server knows of: for reads that lock, and for CELLS tables.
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
  // Takes it now. If that fails, reads of it do.
  void PinSnapshot(Deadline deadline);
  bool pinned() const { return pinned_; }
  void ReleaseSnapshot();

  // Reads the journal to its end, unless this transaction has.
  Status EnsureFresh();
  bool fresh() const { return fresh_; }
  // The statement has just read the journal to its end, which spares it doing so again.
  void set_just_synced(bool synced) { just_synced_ = synced; }
  // The next read looks for other servers' commits again.
  void ForgetFreshness() { fresh_ = false; }
  // Has commits write their rows as runs however few they are, so that the next read of them
  // comes from the store.
  void set_commit_to_runs(bool always) { commit_to_runs_ = always; }

  // The index as it is now, own changes included. Later changes do not show in the cursor.
  Result<std::unique_ptr<IndexCursor>> Read(const TableRef& ref, std::uint32_t index, View view,
                                            Caching caching = Caching::kUse);
  // As EstimateRange, of the newest state that this server knows.
  Result<std::uint64_t> Estimate(const TableRef& ref, std::uint32_t index, std::string_view low,
                                 std::string_view high);
  // How many rows the view has, by the journal's count.
  Result<std::uint64_t> CountRows(const TableRef& ref, View view);
  Result<TableVersion> VersionOf(const TableRef& ref);

  // As LockTable::Lock. `key` is the whole primary key, or the unique part of another index's.
  // Without `wait`, a key that is taken is kLockTimeout at once.
  Result<bool> Lock(const TableRef& table, std::uint32_t index, std::string_view key, LockMode mode,
                    bool wait = true);
  // Only for a key that Lock has just called new, and whose row is unchanged.
  void Unlock(const TableRef& table, std::uint32_t index, std::string_view key);
  bool HasLocks() const { return !context_.owner->empty(); }

  // As in TableWrites. `next_auto_increment` is one more than the row's value, or zero.
  Status Insert(const TableRef& table, IndexEntries row, std::uint64_t next_auto_increment,
                bool may_defer);
  Status Update(const TableRef& table, IndexEntries old_row, IndexEntries new_row,
                std::uint64_t next_auto_increment);
  Status Delete(const TableRef& table, IndexEntries row);
  Status CheckDeferred(const TableRef& table);
  // After kDuplicateKey.
  const Duplicate& duplicate() const { return context_.duplicate; }
  bool HasChanges() const { return writes_.HasChanges(); }
  // The CELLS tables that it changes, which the Applier should be given after the commit.
  std::vector<TableId> TablesWithBase() const { return writes_.TablesWithBase(); }
  // What the transaction has done to the table's row count.
  std::int64_t AddedRows(TableId table);

  // A point to roll back to, until it is released. Locks outlast a partial rollback.
  std::uint64_t SetSavepoint();
  void ReleaseSavepoint(std::uint64_t mark) { context_.savepoints.live.erase(mark); }
  void RollBackTo(std::uint64_t mark);

  // These three end the transaction, whatever happens. After Commit's kUnknownOutcome it is wholly
  // stored or wholly not; after any other error it is not.
  Status Commit();
  // On success it lives on in the PreparedSet under the id returned, and can no longer fail.
  // `external` is for XA, whose coordinator may commit whatever is listed after a crash.
  Result<std::uint64_t> Prepare(std::string xid, bool external);
  void RollBack();

 private:
  Status TakeSnapshot(Deadline deadline);
  // The newest state. It notes the tables whose last commits the store has refused to record.
  // With `finish_commits` it first appends the outcomes that other threads have yet to.
  Result<Snapshot> CatchUp(bool finish_commits, Deadline deadline);
  // Gets ready to read the table in that view.
  Status PrepareToRead(TableId table, View view);
  // The committed table in that view. It lasts as long as `newest` and the snapshot.
  Result<const Table*> TableIn(View view, const Table& newest);
  template <typename Change>
  Status Apply(const TableRef& table, std::uint64_t next_auto_increment, Change change);
  Result<std::size_t> Seal();

  Database& database_;
  WriteContext context_;
  WriteSet writes_;
  std::optional<Error> snapshot_error_;
  std::set<TableId> incomplete_tables_;
  bool just_synced_ = false;
  bool pinned_ = false;
  bool commit_to_runs_ = false;
  bool fresh_ = false;  // The journal has been read to its end during this transaction.
};

}  // namespace coldbase::db
