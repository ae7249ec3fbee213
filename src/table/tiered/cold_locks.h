// Row locks on cold rows.
//
// A cold row has no record in InnoDB to lock, so its lock is kept in memory here. But a transaction
// that waited here could be part of a deadlock with one that waits in InnoDB, and neither side
// would see the cycle. So all waiting is done in InnoDB, in the way that PostgreSQL waits on
// transaction ids. A transaction that holds cold locks also holds an exclusive InnoDB lock on a
// slot, which is a row of the side table. To wait for that transaction, another asks for a lock on
// its slot.
//
// InnoDB then finds deadlocks and applies its timeout. And since a slot is free only when InnoDB
// has finished its holder's commit or rollback, whoever gets the slot may clear that holder's
// locks.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "db/txn/lock_table.h"
#include "table/tiered/side_rows.h"

namespace coldbase::table {

// The locks of all transactions. Thread-safe.
class ColdLocks {
 private:
  friend class TransactionLocks;

  struct Owner;
  struct Grant {
    std::shared_ptr<Owner> owner;
    db::LockMode mode = db::LockMode::kShared;
  };
  using Grants = std::vector<Grant>;
  struct TierLocks {
    // An owner with too many locks escalates to these. As in db::LockTable, such a lock covers
    // every key that no other owner holds.
    Grants whole;
    std::unordered_map<std::string, Grants> keys;
  };
  struct Owner {
    std::uint32_t slot = 0;
    bool released = false;
    std::size_t key_count = 0;
    std::map<db::TierId, std::vector<std::string>> keys;
  };
  struct Attempt {
    std::shared_ptr<Owner> blocker;  // Null if the lock has been granted.
    bool newly_locked = false;
  };

  Attempt TryLock(const std::shared_ptr<Owner>& owner, db::TierId tier, std::string_view key,
                  db::LockMode mode);
  void Unlock(Owner& owner, db::TierId tier, std::string_view key);
  void Release(Owner& owner);
  bool IsReleased(const Owner& owner);
  std::uint32_t NextSlot();
  // The caller has just locked the slot in InnoDB.
  std::shared_ptr<Owner> NewOwner(std::uint32_t slot);

  std::mutex mutex_;  // Guards the members below, and every Owner.
  std::map<db::TierId, TierLocks> tiers_;
  std::map<std::uint32_t, std::weak_ptr<Owner>> last_owners_;  // By slot.
  std::uint32_t next_slot_ = 0;
};

// The cold locks of one client's transactions, one after another. For one thread at a time.
class TransactionLocks {
 public:
  explicit TransactionLocks(ColdLocks& all) : all_(all) {}
  TransactionLocks(const TransactionLocks&) = delete;
  TransactionLocks& operator=(const TransactionLocks&) = delete;
  ~TransactionLocks() { Release(); }

  // Comes before and after each statement. `transaction` identifies the client's InnoDB
  // transaction, and is zero if it has none.
  void NoteTransaction(std::uint64_t transaction);

  enum class Outcome : std::uint8_t { kBusy, kHeldAlready, kNewlyLocked };
  // `side` must be in the client's transaction. kBusy is only returned without `wait`.
  Result<Outcome> Lock(SideTable& side, db::TierId tier, std::string_view key, db::LockMode mode,
                       bool wait);
  // For a key that was newly locked, and whose row the transaction has not changed.
  void Unlock(db::TierId tier, std::string_view key);

 private:
  Status HoldSlot(SideTable& side);
  void Release();

  ColdLocks& all_;
  std::uint64_t transaction_ = 0;
  std::shared_ptr<ColdLocks::Owner> owner_;
  bool slot_checked_ = false;  // In this statement.
};

}  // namespace coldbase::table
