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

// Transactions between the two phases of their commit: their locks, and their outcomes until the
// journal has them. Thread-safe.
class PreparedSet {
 public:
  PreparedSet(std::unique_ptr<PreparedFile> file, Journal& journal, LockTable& locks);
  ~PreparedSet();

  // Notes a transaction that is about to be prepared, and gives its id. SaveBegun must follow.
  // A tentative one is rolled back by a restart, until it is confirmed.
  std::uint64_t Begin(std::string xid, bool tentative);
  Status SaveBegun(std::uint64_t id) { return file_->SaveThrough(id); }
  Status Confirm(std::uint64_t id) {
    file_->Confirm(id);
    return Save();
  }
  // It is prepared, and keeps these locks until its outcome is in the journal.
  void Hold(std::uint64_t id, std::unique_ptr<LockTable::Owner> owner);

  // Fixes the outcome, in memory only.
  void Decide(std::uint64_t id, bool commit) { file_->Decide(id, commit); }
  // Makes a fixed outcome durable: in the journal if that answers by the deadline, and else on this
  // disk, from where it is applied before anything more is read.
  Status Finish(std::uint64_t id, std::optional<Deadline> deadline);
  // Syncs what is otherwise left to a later write: outcomes, and that a transaction is over.
  Status Save() { return file_->Save(); }

  // Whether an outcome is durable here and not in the journal yet.
  bool overdue() const { return overdue_; }
  // Appends every fixed outcome.
  Status Apply(Deadline deadline);
  // The transactions that have committed as far as the SQL server knows, and are overdue.
  std::vector<std::uint64_t> OverdueCommits() const;

  std::vector<PreparedRecord> Undecided() const { return file_->Records(false); }

  // Locks the keys of transactions that another server, or an earlier run of this one, prepared.
  void Mirror(const Catalog& catalog);

 private:
  struct Held {
    std::unique_ptr<LockTable::Owner> owner;
    bool mirrored = false;
  };

  Status Append(const std::vector<PreparedRecord>& records, Deadline deadline);
  std::vector<PreparedRecord> Decided() const { return file_->Records(true); }

  std::unique_ptr<PreparedFile> file_;
  Journal& journal_;
  LockTable& locks_;
  std::mutex mutex_;
  std::map<std::uint64_t, Held> held_;
  std::atomic<bool> overdue_;
};

}  // namespace coldbase::db
