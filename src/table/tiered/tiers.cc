#include "table/tiered/tiers.h"

#include <algorithm>
#include <vector>

#include "base/random.h"
#include "table/tiered/mover.h"

namespace coldbase::table {
namespace {

constexpr std::uint64_t kTombstonesWorthFolding = 10'000;
constexpr std::chrono::minutes kFoldInterval(10);
// The side table's first groups have other uses.
constexpr db::TierId kFirstTierId = 16;

// Whether the work only met a client or a mover, and can be left to the next round.
bool WasInTheWay(const Status& status) {
  return status.Is(ErrorCode::kLockTimeout) || status.Is(ErrorCode::kConflict) ||
         status.Is(ErrorCode::kTableChanged);
}

}  // namespace

Result<db::TierId> Tiers::Create() {
  const db::TierId id = std::max(RandomId(), kFirstTierId);
  CB_ASSIGN(const auto transaction, services_.Begin(PrivateTransaction::Isolation::kReadCommitted));
  CB_TRY(CreateLockSlots(transaction->side()));
  CB_TRY(SideRows(transaction->side(), id).WriteState({Generation::Empty()}));
  CB_TRY(transaction->Commit());
  return id;
}

Result<std::shared_ptr<Tier>> Tiers::Open(db::TierId id) {
  std::unique_lock lock(mutex_);
  std::shared_ptr<Tier>& entry = tiers_[id];
  if (!entry) entry = std::make_shared<Tier>(id, database_, services_);
  std::shared_ptr<Tier> tier = entry;
  lock.unlock();
  CB_TRY(tier->Load());
  return tier;
}

bool Tiers::in_use() const {
  const std::scoped_lock lock(mutex_);
  return !tiers_.empty();
}

Result<std::map<db::TierId, TierState>> Tiers::ReadStates() {
  CB_ASSIGN(const auto transaction,
            services_.Begin(PrivateTransaction::Isolation::kRepeatableRead));
  return ReadAllStates(transaction->side());
}

// A tier that no table has opened has no layout, and nobody is slowed by its tombstones.
Status Tiers::FoldIfDue(Tier& tier, const std::function<bool()>& interrupted) {
  LastFold& last = last_folds_[tier.id()];
  const std::uint64_t written = tier.tombstones_written();
  const bool many = written - last.tombstones_written >= kTombstonesWorthFolding;
  if (!tier.layout() || !(many || last.next.Expired())) return {};
  CB_TRY(Fold(tier, Tier::Caller::kMover, interrupted));
  last = {written, Deadline::After(kFoldInterval)};
  return {};
}

// A clone that has joined the store starts with the original's generations, which the original
// collects once it has replaced them. An attempt that fails leaves a generation behind, so it is
// not repeated at once.
Status Tiers::ReplaceOthersGeneration(db::TierId id, const TierState& state) {
  const db::Snapshot catalog = database_.Current();
  const db::Table* const stored = catalog->Find(state.current.table);
  Deadline& next = next_replacements_.try_emplace(id, Deadline::Clock::now()).first->second;
  if (state.dropped || stored == nullptr || database_.generations().IsOwn(*stored) ||
      !next.Expired())
    return {};
  next = Deadline::After(kFoldInterval);
  CB_ASSIGN(const auto tier, Open(id));
  return MakeOwnGeneration(*tier);
}

// The state is read in the same snapshot as the rows, so rows that come with a newer state stay.
Status Tiers::DeleteUnusedRows(db::TierId id, const std::function<bool()>& interrupted) {
  for (bool more = true; more && !interrupted();) {
    CB_ASSIGN(const auto transaction,
              services_.Begin(PrivateTransaction::Isolation::kRepeatableRead));
    SideRows rows(transaction->side(), id);
    CB_ASSIGN(auto state, rows.ReadState());
    if (!state) return {};
    const db::Snapshot catalog = database_.Current();
    if (state->dropped && catalog && !db::TiersIn(*catalog).contains(id)) state.reset();
    CB_ASSIGN(more, rows.DeleteUnused(state));
    if (more) CB_TRY(transaction->Commit());
  }
  return {};
}

Status Tiers::RunMaintenance(const std::function<bool()>& interrupted) {
  CB_ASSIGN(const auto states, ReadStates());
  Status first_failure;
  const auto note = [&](Status status) {
    if (first_failure && !WasInTheWay(status)) first_failure = std::move(status);
  };
  for (const auto& [id, state] : states) {
    std::unique_lock lock(mutex_);
    const std::shared_ptr<Tier> tier = tiers_.contains(id) ? tiers_.at(id) : nullptr;
    lock.unlock();
    if (tier && tier->cold() && !state.dropped) {
      note(tier->SaveOutcome());
      note(FoldIfDue(*tier, interrupted));
    }
    note(DeleteUnusedRows(id, interrupted));
  }
  if (!database_.Current() || database_.ownership().only_reads()) return first_failure;
  for (const auto& [id, state] : states) note(ReplaceOthersGeneration(id, state));

  using Uses = std::map<db::TierId, db::Generations::Use>;
  note(database_.generations().Collect([this]() -> Result<Uses> {
    CB_ASSIGN(const auto newest, ReadStates());
    Uses uses;
    for (const auto& [id, state] : newest) {
      db::Generations::Use& use = uses[id];
      use.dropped = state.dropped;
      if (state.dropped) continue;
      use.needed.insert(state.current.table);
      if (state.pending) use.needed.insert(state.pending->table);
    }
    return uses;
  }));
  return first_failure;
}

}  // namespace coldbase::table
