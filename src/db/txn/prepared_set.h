#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "db/journal/journal.h"
#include "db/local/prepared_file.h"
#include "db/txn/lock_table.h"

namespace coldbase::db {

// Holds transactions between the two phases of their commit. It keeps their locks, and keeps their
// outcomes until the journal has them. db/transaction.h describes the protocol. Thread-safe.
class PreparedSet {
 public:
  PreparedSet(std::unique_ptr<PreparedFile> file, Journal& journal, LockTable& locks);
  ~PreparedSet();

  // Registers a transaction that is about to be prepared, and returns its id. SaveBegun must
  // follow, to make the record durable. An XA transaction is `tentative`, which means that a
  // restart rolls it back unless Confirm has been called.
  std::uint64_t Begin(std::string xid, bool tentative);
  Status SaveBegun(std::uint64_t id) { return file_->SaveThrough(id); }
  Status Confirm(std::uint64_t id) {
    file_->Confirm(id);
    return Save();
  }
  // Takes over the locks of a prepared transaction, until its outcome is in the journal.
  void Hold(std::uint64_t id, std::unique_ptr<LockTable::Owner> owner);
  // Call this when the transaction's client goes on to other work while the locks are still held.
  // Otherwise a wait for those locks would make the SQL server roll that other work back.
  void Detach(std::uint64_t id);

  // Sets the outcome, in memory only.
  void Decide(std::uint64_t id, bool commit) { file_->Decide(id, commit); }
  // Makes a decided outcome durable. If a deadline is given and the store answers in time, the
  // outcome goes to the journal. Otherwise it goes to the local file and becomes overdue, which
  // means that it must be appended to the journal before this server reads anything more.
  Status Finish(std::uint64_t id, std::optional<Deadline> deadline);
  // Syncs the local file now. Otherwise outcomes and removals wait for its next write.
  Status Save() { return file_->Save(); }

  // Whether some outcome is in the local file and not yet in the journal.
  bool overdue() const { return overdue_; }
  // Appends every decided outcome to the journal.
  Status Apply(Deadline deadline);
  // Returns the transactions that the SQL server regards as committed, and the journal does not
  // yet.
  std::vector<std::uint64_t> OverdueCommits() const;

  std::vector<PreparedRecord> Undecided() const { return file_->Records(false); }

  // Locks the keys of transactions that were prepared by another server, or by this server before a
  // restart. Releases those locks once the catalog no longer lists the transaction.
  void FollowCatalog(const Catalog& catalog);

 private:
  struct Held {
    std::unique_ptr<LockTable::Owner> owner;
    bool mirrored = false;  // FollowCatalog took these locks, and will release them.
  };

  Status AppendOutcomes(const std::vector<PreparedRecord>& records, Deadline deadline);
  std::vector<PreparedRecord> Decided() const { return file_->Records(true); }

  std::unique_ptr<PreparedFile> file_;
  Journal& journal_;
  LockTable& locks_;
  std::mutex mutex_;
  std::map<std::uint64_t, Held> held_;
  std::atomic<bool> overdue_;
};

}  // namespace coldbase::db
