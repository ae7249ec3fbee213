#include "table/tiered/cold_locks.h"

#include <algorithm>
#include <utility>

namespace coldbase::table {
namespace {

// About 8 MiB of memory.
constexpr std::size_t kMaxKeysPerOwner = 40'000;

template <typename Grants, typename Owner>
auto* FindGrant(Grants& grants, const Owner& owner) {
  const auto found =
      std::ranges::find_if(grants, [&](const auto& grant) { return grant.owner.get() == &owner; });
  return found == grants.end() ? nullptr : &*found;
}

template <typename Grants, typename Owner>
void RemoveGrant(Grants& grants, const Owner& owner) {
  std::erase_if(grants, [&](const auto& grant) { return grant.owner.get() == &owner; });
}

}  // namespace

ColdLocks::Attempt ColdLocks::TryLock(const std::shared_ptr<Owner>& owner, db::TierId tier,
                                      std::string_view key, db::LockMode mode) {
  const auto find_blocker = [&](const Grants& grants) -> std::shared_ptr<Owner> {
    for (const Grant& grant : grants) {
      if (grant.owner != owner && std::max(grant.mode, mode) == db::LockMode::kExclusive)
        return grant.owner;
    }
    return nullptr;
  };
  const auto grant = [&](Grants& grants) {
    Grant* const own = FindGrant(grants, *owner);
    if (own == nullptr) grants.push_back({owner, mode});
    if (own != nullptr) own->mode = std::max(own->mode, mode);
    return own == nullptr;
  };

  const std::scoped_lock lock(mutex_);
  TierLocks& locks = tiers_[tier];
  std::vector<std::string>& held = owner->keys[tier];
  if (const auto found = locks.keys.find(std::string(key)); found != locks.keys.end()) {
    const Grant* const own = FindGrant(found->second, *owner);
    if (own != nullptr && own->mode >= mode) return {};
    if (auto blocker = find_blocker(found->second)) return {std::move(blocker)};
  }
  if (auto blocker = find_blocker(locks.whole)) return {std::move(blocker)};
  if (owner->key_count >= kMaxKeysPerOwner) {
    grant(locks.whole);
    return {};
  }
  if (!grant(locks.keys[std::string(key)])) return {};
  held.emplace_back(key);
  ++owner->key_count;
  return {.newly_locked = true};
}

void ColdLocks::Unlock(Owner& owner, db::TierId tier, std::string_view key) {
  const std::scoped_lock lock(mutex_);
  if (owner.released) return;
  std::vector<std::string>& held = owner.keys[tier];
  const auto place = std::find(held.rbegin(), held.rend(), key);
  if (place == held.rend()) return;
  auto& keys = tiers_[tier].keys;
  const auto found = keys.find(*place);
  RemoveGrant(found->second, owner);
  if (found->second.empty()) keys.erase(found);
  held.erase(std::next(place).base());
  --owner.key_count;
}

void ColdLocks::Release(Owner& owner) {
  const std::scoped_lock lock(mutex_);
  owner.released = true;
  owner.key_count = 0;
  for (const auto& [tier, held] : std::exchange(owner.keys, {})) {
    TierLocks& locks = tiers_[tier];
    RemoveGrant(locks.whole, owner);
    for (const std::string& key : held) {
      const auto found = locks.keys.find(key);
      RemoveGrant(found->second, owner);
      if (found->second.empty()) locks.keys.erase(found);
    }
    if (locks.whole.empty() && locks.keys.empty()) tiers_.erase(tier);
  }
}

bool ColdLocks::IsReleased(const Owner& owner) {
  const std::scoped_lock lock(mutex_);
  return owner.released;
}

// Slots are taken in turn, so that a waiter is unlikely to find its blocker's slot taken again.
std::uint32_t ColdLocks::NextSlot() {
  const std::scoped_lock lock(mutex_);
  return next_slot_++ % kLockSlots;
}

// Nobody is told of a COMMIT, so the slot's last owner may still seem to have locks.
std::shared_ptr<ColdLocks::Owner> ColdLocks::NewOwner(std::uint32_t slot) {
  auto owner = std::make_shared<Owner>(Owner{.slot = slot});
  std::unique_lock lock(mutex_);
  const std::shared_ptr<Owner> ended = std::exchange(last_owners_[slot], owner).lock();
  lock.unlock();
  if (ended) Release(*ended);
  return owner;
}

void TransactionLocks::NoteTransaction(std::uint64_t transaction) {
  slot_checked_ = false;
  if (std::exchange(transaction_, transaction) != transaction) Release();
}

void TransactionLocks::Release() {
  if (owner_) all_.Release(*owner_);
  owner_.reset();
}

// A rollback to a savepoint from before InnoDB's first statement releases all of InnoDB's locks,
// although the transaction goes on. So each statement locks the slot again.
Status TransactionLocks::HoldSlot(SideTable& side) {
  if (owner_) {
    CB_ASSIGN(const bool held, LockSlot(side, owner_->slot, SideTable::Lock::kExclusiveOrSkip));
    if (held && !all_.IsReleased(*owner_)) return {};
    Release();
  }
  for (std::uint32_t tries = 0; tries < kLockSlots; ++tries) {
    const std::uint32_t slot = all_.NextSlot();
    CB_ASSIGN(const bool held, LockSlot(side, slot, SideTable::Lock::kExclusiveOrSkip));
    if (!held) continue;
    owner_ = all_.NewOwner(slot);
    return {};
  }
  return Fail(ErrorCode::kRefused,
              "too many open transactions have locked cold rows; retry when some have ended");
}

Result<TransactionLocks::Outcome> TransactionLocks::Lock(SideTable& side, db::TierId tier,
                                                         std::string_view key, db::LockMode mode,
                                                         bool wait) {
  if (!slot_checked_) CB_TRY(HoldSlot(side));
  slot_checked_ = true;
  while (true) {
    const ColdLocks::Attempt attempt = all_.TryLock(owner_, tier, key, mode);
    if (!attempt.blocker)
      return attempt.newly_locked ? Outcome::kNewlyLocked : Outcome::kHeldAlready;
    CB_ASSIGN(const bool ended,
              LockSlot(side, attempt.blocker->slot,
                       wait ? SideTable::Lock::kShared : SideTable::Lock::kSharedOrSkip));
    if (!ended) return Outcome::kBusy;
    all_.Release(*attempt.blocker);
  }
}

void TransactionLocks::Unlock(db::TierId tier, std::string_view key) {
  if (owner_) all_.Unlock(*owner_, tier, key);
}

}  // namespace coldbase::table
