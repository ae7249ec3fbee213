#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/result.h"
#include "db/catalog/catalog.h"
#include "db/catalog/operation.h"

namespace coldbase::db {

enum class LockMode : std::uint8_t { kShared, kExclusive };

struct LockWait {
  std::chrono::milliseconds timeout{50'000};
  std::function<bool()> interrupted;  // Polled while waiting, if set.
  bool whole_tables = false;          // Take a table lock from the first key on.
  // Reports a wait to the SQL server, whose parallel replication has waits of its own that the lock
  // table cannot see. If set, the function is called with the `client` of each blocking owner, and
  // must not use the lock table. If it returns true and that owner is waiting too, that owner's
  // wait ends with kConflict.
  std::function<bool(void*)> waits_for;
  void* client = nullptr;  // Identifies this owner to the `waits_for` of other owners.
};

// Locks on unique keys, among the transactions of this server. Other servers do not wait for these
// locks. When another server changes a locked key, the holder becomes stale and cannot commit.
// Thread-safe.
//
// An owner that has too many locks escalates to a table lock, which covers every key that no other
// owner holds. A table lock does not wait for other owners' key locks, so two large loads do not
// deadlock.
class LockTable {
 public:
  class Owner;

  explicit LockTable(std::size_t bytes_per_owner) : bytes_per_owner_(bytes_per_owner) {}

  // Locks `key`, which is the unique part of a key of that index. Returns true if the owner had no
  // lock on the key before. Fails with kConflict on a deadlock, or with kLockTimeout or
  // kInterrupted.
  Result<bool> Lock(Owner& owner, TableId table, std::uint32_t index, std::string_view key,
                    LockMode mode, const LockWait& wait);
  // Releases the key if it is the one that the owner locked last, and otherwise does nothing.
  void Unlock(Owner& owner, TableId table, std::uint32_t index, std::string_view key);
  // Gives the owner the keys that `write` changes, without waiting. This is for a prepared
  // transaction, which can no longer fail, so any other holders of those keys become stale.
  void PreemptKeys(Owner& owner, const WriteRows& write, const Catalog& catalog);
  void ReleaseAll(Owner& owner);
  // From now on, waits for the owner's locks are reported with a null client. See LockWait.
  void ForgetClient(Owner& owner);

  // Marks as stale every owner that holds a key which another server's entry changes. A null entry
  // means that entries were missed, so every owner becomes stale. See
  // Journal::Observer::changed_elsewhere.
  void NoteForeignChange(const JournalEntry* entry, const Catalog& catalog);

 private:
  struct Claim {
    Owner* owner = nullptr;
    LockMode mode = LockMode::kShared;
  };
  struct LockQueue {
    std::vector<Claim> granted;
    std::vector<Claim> waiting;  // In order of arrival.
  };
  using Keys = std::unordered_map<std::string, LockQueue>;
  struct TableLocks {
    LockQueue table_lock;
    Keys keys;
    std::vector<Owner*> users;  // The owners that hold or await a lock in this table.
  };
  struct Request {
    TableLocks* table = nullptr;
    LockQueue* queue = nullptr;  // The claims on one key, or on the whole table.
    LockMode mode = LockMode::kShared;
  };

  Status Acquire(std::unique_lock<std::mutex>& lock, Owner& owner, const Request& request,
                 const LockWait& wait);
  Status WaitForGrant(std::unique_lock<std::mutex>& lock, Owner& owner, const LockWait& wait);
  static std::vector<Owner*> FindBlockers(const Owner& owner, const Request& request);
  static bool IsDeadlocked(const Owner& owner);
  static void ReleaseKeys(Owner& owner, TableLocks& table, std::vector<Keys::value_type*>& keys,
                          LockMode strongest);
  static void WakeWaiters(const TableLocks& table);
  // Makes stale every holder of a key that `write` changes. If `taker` is set, it gets those keys.
  void InvalidateHolders(const WriteRows& write, const Catalog& catalog, Owner* taker);

  const std::size_t bytes_per_owner_;
  std::mutex mutex_;
  std::map<TableId, TableLocks> tables_;
};

// One transaction's locks. Used by one thread at a time, and released before it is destroyed.
class LockTable::Owner {
 public:
  // Whether another server has changed something that this owner holds.
  bool stale() const { return stale_; }
  bool empty() const { return held_.empty(); }
  // Whether the owner holds every key of the table, so that no other owner can change it.
  bool HoldsEveryKey(TableId table) const {
    const auto found = held_.find(table);
    return found != held_.end() && found->second.holds_every_key;
  }

 private:
  friend class LockTable;

  struct Held {
    std::vector<Keys::value_type*> keys;
    std::optional<LockMode> table_lock;
    // The owner has the exclusive table lock and the table has no key locks, so Lock can return
    // without taking the mutex.
    bool holds_every_key = false;
  };

  std::map<TableId, Held> held_;
  std::size_t bytes_ = 0;
  void* client_ = nullptr;
  // Another waiter has chosen this owner as its deadlock victim.
  bool deadlock_victim_ = false;
  std::optional<Request> request_;
  std::condition_variable woken_;
  std::atomic<bool> stale_ = false;
};

}  // namespace coldbase::db
