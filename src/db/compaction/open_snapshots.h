// A snapshot keeps the memtables that it sees in memory, even after they have been flushed. The
// flushed run cannot stand in for such a memtable, because it has later commits and lacks the
// versions that they replaced. So when these pinned memtables take too much memory, the entries
// that each snapshot sees are written to runs of their own, and the snapshot is exchanged for an
// equal one that has those runs.
//
// No journal entry publishes the runs. Like a transaction's uncommitted runs, they stay reserved
// while they are in use, and garbage collection deletes them afterwards or after a crash.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "db/journal/run_store.h"

namespace coldbase::db {

// Where one client keeps its snapshot. Thread-safe.
class SnapshotSlot {
 public:
  // Null if there is no snapshot. Two calls may return different catalogs that show the same rows.
  Snapshot Get() const {
    if (!is_set_) return nullptr;
    const std::scoped_lock lock(mutex_);
    return snapshot_;
  }
  void Set(Snapshot snapshot) {
    const std::scoped_lock lock(mutex_);
    snapshot_.swap(snapshot);
    is_set_ = snapshot_ != nullptr;
  }
  // Does nothing unless the slot still holds `expected`.
  void Exchange(const Snapshot& expected, const Snapshot& equal) {
    const std::scoped_lock lock(mutex_);
    if (snapshot_ == expected) snapshot_ = equal;
  }

 private:
  mutable std::mutex mutex_;
  Snapshot snapshot_;
  std::atomic<bool> is_set_ = false;  // Spares a load the mutex for each row.
};

class OpenSnapshots {
 public:
  OpenSnapshots(Journal& journal, RunStore& runs) : journal_(journal), runs_(runs) {}

  // Thread-safe.
  std::shared_ptr<SnapshotSlot> NewSlot();

  // Frees pinned memtables, the oldest first, until the rest fit into Settings::memtable_bytes. For
  // one thread at a time. After a failure, the snapshots are as valid as before.
  Status Unpin();

 private:
  std::vector<std::shared_ptr<SnapshotSlot>> Slots();

  Journal& journal_;
  RunStore& runs_;
  std::mutex mutex_;
  std::vector<std::weak_ptr<SnapshotSlot>> slots_;
  std::size_t prune_at_ = 0;
  std::uint64_t checked_layer_id_ = 0;  // Catalog::next_layer_id at the last successful Unpin.
};

}  // namespace coldbase::db
