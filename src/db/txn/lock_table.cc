#include "db/txn/lock_table.h"

#include <algorithm>
#include <set>

#include "base/bytes.h"
#include "base/deadline.h"
#include "db/index/layer.h"

namespace coldbase::db {
namespace {

constexpr std::size_t kBytesPerLock = 192;
constexpr std::chrono::milliseconds kInterruptPoll(50);

std::string LockName(std::uint32_t index, std::string_view key) {
  std::string name;
  AppendVarint(name, index);
  return name.append(key);
}

// Visits the lock name of each key that `write` changes. Returns false if some keys are unknown, as
// they are when the write has runs.
bool ForEachLockName(const WriteRows& write, const TableDefinition& table,
                     const std::function<void(const std::string&)>& visit) {
  if (write.indexes.size() != table.indexes.size()) return false;
  for (std::uint32_t index = 0; index < write.indexes.size(); ++index) {
    const IndexDefinition& definition = table.indexes[index];
    const auto name_of = [&](format::Row row, std::string_view /*encoded*/) {
      std::string name = LockName(index, "");
      // A unique key that is enforced through a hash is stored as a non-unique index, and its
      // writers lock the first key part. The primary index is locked by its whole key.
      const bool unique = index != 0 && definition.unique_parts != 0;
      if (!unique)
        format::AppendKey(name, definition.schema, row,
                          index == 0 ? definition.schema.key.size() : 1);
      if (!unique || definition.AppendUniqueKey(name, row)) visit(name);
    };
    const IndexChanges& changes = write.indexes[index];
    if (!changes.runs.empty() || !ForEachRow(changes.rows, definition.schema, name_of))
      return false;
  }
  return true;
}

bool ModesConflict(LockMode left, LockMode right) {
  return left == LockMode::kExclusive || right == LockMode::kExclusive;
}

template <typename Claims, typename Owner>
auto* FindClaim(Claims& claims, const Owner& owner) {
  const auto found =
      std::ranges::find_if(claims, [&](const auto& claim) { return claim.owner == &owner; });
  return found == claims.end() ? nullptr : &*found;
}

}  // namespace

Result<bool> LockTable::Lock(Owner& owner, TableId table_id, std::uint32_t index,
                             std::string_view key, LockMode mode, const LockWait& wait) {
  if (owner.HoldsEveryKey(table_id)) return false;
  std::unique_lock lock(mutex_);
  owner.client_ = wait.client;
  TableLocks& table = tables_[table_id];
  // Memory is reserved before anything changes, here and for `held.keys` below, so that a failed
  // allocation cannot leave a lock half recorded.
  table.users.reserve(table.users.size() + 1);
  const auto [place, first_use] = owner.held_.try_emplace(table_id);
  if (first_use) table.users.push_back(&owner);
  Owner::Held& held = place->second;

  if ((wait.whole_tables || owner.bytes_ >= bytes_per_owner_) && held.table_lock < mode) {
    CB_TRY(Acquire(lock, owner, {&table, &table.table_lock, mode}, wait));
    held.table_lock = mode;
    ReleaseKeys(owner, table, held.keys, mode);
  }
  std::string name = LockName(index, key);
  // The table lock covers this key, unless some owner holds or awaits the key itself.
  if (held.table_lock >= mode && !table.keys.contains(name)) {
    held.holds_every_key = held.table_lock == LockMode::kExclusive && table.keys.empty();
    return false;
  }

  held.keys.reserve(held.keys.size() < held.keys.capacity() ? 0 : 2 * held.keys.size() + 4);
  Keys::value_type& entry = *table.keys.try_emplace(std::move(name)).first;
  const bool newly_locked = FindClaim(entry.second.granted, owner) == nullptr;
  if (Status acquired = Acquire(lock, owner, {&table, &entry.second, mode}, wait); !acquired) {
    if (entry.second.granted.empty() && entry.second.waiting.empty()) {
      table.keys.erase(table.keys.find(entry.first));
    }
    return Fail(acquired.error());
  }
  if (newly_locked) {
    held.keys.push_back(&entry);
    owner.bytes_ += kBytesPerLock + entry.first.size();
  }
  return newly_locked;
}

Status LockTable::Acquire(std::unique_lock<std::mutex>& lock, Owner& owner, const Request& request,
                          const LockWait& wait) {
  LockQueue& queue = *request.queue;
  if (const Claim* mine = FindClaim(queue.granted, owner);
      mine != nullptr && mine->mode >= request.mode) {
    return {};
  }
  if (!FindBlockers(owner, request).empty()) {
    queue.waiting.push_back({&owner, request.mode});
    owner.request_ = request;
    owner.deadlock_victim_ = false;
    const Status granted = WaitForGrant(lock, owner, wait);
    owner.request_.reset();
    std::erase_if(queue.waiting, [&](const Claim& claim) { return claim.owner == &owner; });
    if (!granted) {
      WakeWaiters(*request.table);
      return granted;
    }
  }
  if (Claim* mine = FindClaim(queue.granted, owner)) {
    mine->mode = request.mode;
  } else {
    queue.granted.push_back({&owner, request.mode});
  }
  return {};
}

Status LockTable::WaitForGrant(std::unique_lock<std::mutex>& lock, Owner& owner,
                               const LockWait& wait) {
  const Deadline deadline = Deadline::After(wait.timeout);
  while (owner.request_ && !FindBlockers(owner, *owner.request_).empty()) {
    if (deadline.Expired()) return Fail(ErrorCode::kLockTimeout, "lock wait timeout");
    if (owner.deadlock_victim_ || IsDeadlocked(owner))
      return Fail(ErrorCode::kConflict, "deadlock; retry the transaction");
    for (Owner* blocker :
         wait.waits_for ? FindBlockers(owner, *owner.request_) : std::vector<Owner*>()) {
      if (!wait.waits_for(blocker->client_)) continue;
      blocker->deadlock_victim_ = true;
      blocker->woken_.notify_one();
    }
    owner.woken_.wait_until(lock, deadline.AtMost(kInterruptPoll).when());
    if (wait.interrupted && wait.interrupted()) return InterruptedError();
  }
  return {};
}

std::vector<LockTable::Owner*> LockTable::FindBlockers(const Owner& owner, const Request& request) {
  std::vector<Owner*> blockers;
  const auto consider = [&](const Claim& claim) {
    if (claim.owner != &owner && ModesConflict(claim.mode, request.mode))
      blockers.push_back(claim.owner);
  };
  std::ranges::for_each(request.queue->granted, consider);
  if (request.queue != &request.table->table_lock)
    std::ranges::for_each(request.table->table_lock.granted, consider);
  // Requests are granted in order of arrival. But if this owner already holds the key or the table,
  // the earlier waiters may be waiting for it, so it goes ahead of them.
  if (FindClaim(request.queue->granted, owner) != nullptr ||
      FindClaim(request.table->table_lock.granted, owner) != nullptr) {
    return blockers;
  }
  for (const Claim& claim : request.queue->waiting) {
    if (claim.owner == &owner) break;
    consider(claim);
  }
  return blockers;
}

bool LockTable::IsDeadlocked(const Owner& owner) {
  std::vector<const Owner*> pending{&owner};
  std::set<const Owner*> seen;
  while (!pending.empty()) {
    const Owner* waiter = pending.back();
    pending.pop_back();
    if (!waiter->request_) continue;
    for (const Owner* blocker : FindBlockers(*waiter, *waiter->request_)) {
      if (blocker == &owner) return true;
      if (seen.insert(blocker).second) pending.push_back(blocker);
    }
  }
  return false;
}

// Releases the owner's keys that are held no more strongly than `strongest`.
void LockTable::ReleaseKeys(Owner& owner, TableLocks& table, std::vector<Keys::value_type*>& keys,
                            LockMode strongest) {
  std::erase_if(keys, [&](Keys::value_type* entry) {
    LockQueue& queue = entry->second;
    if (FindClaim(queue.granted, owner)->mode > strongest) return false;
    owner.bytes_ -= kBytesPerLock + entry->first.size();
    std::erase_if(queue.granted, [&](const Claim& claim) { return claim.owner == &owner; });
    for (const Claim& waiter : queue.waiting) waiter.owner->woken_.notify_one();
    if (queue.granted.empty() && queue.waiting.empty()) {
      table.keys.erase(table.keys.find(entry->first));
    }
    return true;
  });
}

void LockTable::Unlock(Owner& owner, TableId table, std::uint32_t index, std::string_view key) {
  const auto held = owner.held_.find(table);
  if (held == owner.held_.end() || held->second.keys.empty()) return;
  std::vector<Keys::value_type*> last{held->second.keys.back()};
  if (last.front()->first != LockName(index, key)) return;
  held->second.keys.pop_back();
  const std::scoped_lock lock(mutex_);
  ReleaseKeys(owner, tables_[table], last, LockMode::kExclusive);
}

void LockTable::WakeWaiters(const TableLocks& table) {
  for (Owner* user : table.users) {
    if (user->request_) user->woken_.notify_one();
  }
}

void LockTable::ReleaseAll(Owner& owner) {
  if (owner.held_.empty()) return;
  const std::scoped_lock lock(mutex_);
  for (auto& [table_id, held] : owner.held_) {
    TableLocks& table = tables_[table_id];
    ReleaseKeys(owner, table, held.keys, LockMode::kExclusive);
    std::erase_if(table.table_lock.granted,
                  [&](const Claim& claim) { return claim.owner == &owner; });
    std::erase(table.users, &owner);
    if (held.table_lock) WakeWaiters(table);
    if (table.users.empty()) tables_.erase(table_id);
  }
  owner.held_.clear();
  owner.stale_ = false;
}

void LockTable::ForgetClient(Owner& owner) {
  const std::scoped_lock lock(mutex_);
  owner.client_ = nullptr;
}

void LockTable::NoteForeignChange(const JournalEntry* entry, const Catalog& catalog) {
  const std::scoped_lock lock(mutex_);
  if (entry == nullptr) {
    for (const auto& [id, table] : tables_) {
      for (Owner* user : table.users) user->stale_ = true;
    }
    return;
  }
  for (const Operation& operation : entry->operations) {
    if (const auto* write = std::get_if<WriteRows>(&operation))
      InvalidateHolders(*write, catalog, nullptr);
    // An owner that has locked a row without changing it would not otherwise notice the truncation.
    const auto* truncate = std::get_if<TruncateTable>(&operation);
    if (const auto emptied = truncate != nullptr ? tables_.find(truncate->table) : tables_.end();
        emptied != tables_.end()) {
      for (Owner* user : emptied->second.users) user->stale_ = true;
    }
  }
}

void LockTable::PreemptKeys(Owner& owner, const WriteRows& write, const Catalog& catalog) {
  const std::scoped_lock lock(mutex_);
  owner.held_.try_emplace(write.table);
  tables_[write.table].users.push_back(&owner);
  InvalidateHolders(write, catalog, &owner);
}

void LockTable::InvalidateHolders(const WriteRows& write, const Catalog& catalog, Owner* taker) {
  const auto found = tables_.find(write.table);
  const Table* table = catalog.Find(write.table);
  if (found == tables_.end() || table == nullptr) return;
  TableLocks& locks = found->second;
  for (const Claim& claim : locks.table_lock.granted) claim.owner->stale_ = true;
  const auto invalidate_key = [&](const std::string& name) {
    const auto key = taker != nullptr ? locks.keys.try_emplace(name).first : locks.keys.find(name);
    if (key == locks.keys.end()) return;
    std::vector<Claim>& granted = key->second.granted;
    for (const Claim& claim : granted) claim.owner->stale_ = true;
    if (taker == nullptr || FindClaim(granted, *taker) != nullptr) return;
    granted.push_back({taker, LockMode::kExclusive});
    taker->held_[write.table].keys.push_back(&*key);
    taker->bytes_ += kBytesPerLock + name.size();
  };
  // Reading a run to learn its keys would cost too much, so a write with runs counts as changing
  // every key of the table.
  if (ForEachLockName(write, *table->definition, invalidate_key)) return;
  for (Owner* user : locks.users) user->stale_ = true;
  if (taker == nullptr) return;
  locks.table_lock.granted.push_back({taker, LockMode::kExclusive});
  taker->held_[write.table].table_lock = LockMode::kExclusive;
}

}  // namespace coldbase::db
