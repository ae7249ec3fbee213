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
  // If set, it is told the `client` of each owner in the way, and must not use the lock table.
  // True makes that owner's own wait, if it is in one, end with kConflict.
  std::function<bool(void*)> waits_for;
  void* client = nullptr;
};

// Locks on unique keys, between the transactions of this server. Other servers do not wait for
// them: when one changes a locked key, the holder turns stale and cannot commit. Thread-safe.
//
// An owner that has too many locks takes a table lock, which stands for every key that nobody else
// holds. It does not wait for the others' keys, so two large loads do not deadlock.
class LockTable {
 public:
  class Owner;

  explicit LockTable(std::size_t bytes_per_owner) : bytes_per_owner_(bytes_per_owner) {}

  // `key` is the unique part of a key of that index. kConflict for a deadlock, kLockTimeout or
  // kInterrupted otherwise. True if the owner had no lock on the key before.
  Result<bool> Lock(Owner& owner, TableId table, std::uint32_t index, std::string_view key,
                    LockMode mode, const LockWait& wait);
  // Only for the key that the owner locked last; for any other it does nothing.
  void Unlock(Owner& owner, TableId table, std::uint32_t index, std::string_view key);
  // Takes the keys that `write` changes, at once. Whoever holds one turns stale.
  void Seize(Owner& owner, const WriteRows& write, const Catalog& catalog);
  void ReleaseAll(Owner& owner);

  // As Journal::Observer::changed_elsewhere.
  void NoteForeignChange(const JournalEntry* entry, const Catalog& catalog);

 private:
  struct Claim {
    Owner* owner = nullptr;
    LockMode mode = LockMode::kShared;
  };
  struct Claims {
    std::vector<Claim> granted;
    std::vector<Claim> waiting;  // In order of arrival.
  };
  using Keys = std::unordered_map<std::string, Claims>;
  struct TableLocks {
    Claims whole;
    Keys keys;
    std::vector<Owner*> users;  // Whoever holds or awaits anything here.
  };
  struct Request {
    TableLocks* table = nullptr;
    Claims* claims = nullptr;  // A key's, or the table's own.
    LockMode mode = LockMode::kShared;
  };

  Status Acquire(std::unique_lock<std::mutex>& lock, Owner& owner, const Request& request,
                 const LockWait& wait);
  Status Await(std::unique_lock<std::mutex>& lock, Owner& owner, const LockWait& wait);
  static std::vector<Owner*> Blockers(const Owner& owner, const Request& request);
  static bool Deadlocked(const Owner& owner);
  static void DropKeys(Owner& owner, TableLocks& table, std::vector<Keys::value_type*>& keys,
                       LockMode strongest);
  static void WakeWaiters(const TableLocks& table);
  // Makes stale whoever holds a key that `write` changes. A `taker` gets those keys.
  void Spoil(const WriteRows& write, const Catalog& catalog, Owner* taker);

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
  // Whether the owner has every key of the table, so that nobody here can change it.
  bool HasAllOf(TableId table) const {
    const auto found = held_.find(table);
    return found != held_.end() && found->second.alone;
  }

 private:
  friend class LockTable;

  struct Held {
    std::vector<Keys::value_type*> keys;
    std::optional<LockMode> whole;
    bool alone = false;
  };

  std::map<TableId, Held> held_;
  std::size_t bytes_ = 0;
  void* client_ = nullptr;
  bool gives_way_ = false;
  std::optional<Request> request_;
  std::condition_variable woken_;
  std::atomic<bool> stale_ = false;
};

}  // namespace coldbase::db
