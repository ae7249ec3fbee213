#include "table/tiered/tier.h"

#include <fmt/core.h>

#include "base/crash_point.h"
#include "base/random.h"
#include "format/record.h"
#include "table/open_layout.h"

namespace coldbase::table {
namespace {

using Isolation = PrivateTransaction::Isolation;

constexpr std::chrono::milliseconds kLatchWait(200);

Failure ColdPartChanged() {
  return Fail(ErrorCode::kTableChanged, "the table's cold part has changed meanwhile; try again");
}

Status SaveAddedKeys(SideRows& rows, const BuiltGeneration& built) {
  for (const std::string& segment : built.added_keys->segments())
    CB_TRY(rows.AddFilterSegment(built.generation.filter_set, segment));
  return {};
}

}  // namespace

Status Tier::Load() {
  if (cold()) return {};
  const std::scoped_lock change(change_mutex_);
  if (cold()) return {};
  CB_ASSIGN(const auto transaction, services_.Begin(Isolation::kRepeatableRead));
  CB_ASSIGN(const auto state, SideRows(transaction->side(), id_).ReadState());
  if (!state) {
    return Fail(ErrorCode::kMissing,
                "it is tiered, but this server has no record of its cold rows. Its files must be "
                "restored together with the rest of the InnoDB data that they came from");
  }
  CB_ASSIGN(auto loaded, ReadColdPart(transaction->side(), state->current));
  SetPending(state->pending);
  replaced_version_ = state->replaced_version;
  state_is_outdated_ = pending_.has_value();
  SetColdPart(std::move(loaded));
  const std::scoped_lock lock(mutex_);
  dropped_ = state->dropped;
  return {};
}

Result<std::shared_ptr<const ColdPart>> Tier::ReadColdPart(SideTable& side,
                                                           const Generation& generation) const {
  CB_ASSIGN(const auto stored, SideRows(side, id_).ReadSummary(generation.epoch));
  Summary summary;
  if (stored) {
    CB_ASSIGN(summary, format::DecodeRecord<Summary>(*stored));
  }
  if (generation.rows > 0 && summary.rows == 0)
    return Fail(ErrorCode::kCorrupt, "the summary of its cold rows is missing");
  const std::shared_ptr<const ColdPart> before = cold();
  const bool same_filter = before && before->generation.filter_set == generation.filter_set;
  return std::make_shared<const ColdPart>(
      ColdPart{generation, std::make_shared<const Summary>(std::move(summary)),
               same_filter ? before->filter
                           : std::make_shared<KeyFilter>(services_, id_, generation.filter_set)});
}

void Tier::SetPending(const std::optional<Generation>& pending) {
  pending_ = pending;
  has_pending_ = pending.has_value();
}

void Tier::RaiseAutoIncrementFloor(std::uint64_t next) {
  std::uint64_t floor = auto_increment_floor_;
  while (floor < next && !auto_increment_floor_.compare_exchange_weak(floor, next)) {
  }
}

void Tier::SetColdPart(std::shared_ptr<const ColdPart> cold) {
  RaiseAutoIncrementFloor(cold->generation.next_auto_increment);
  const std::scoped_lock lock(mutex_);
  adopted_epochs_.insert(cold->generation.epoch);
  cold_ = std::move(cold);
  ++revision_;
}

Result<std::shared_ptr<const Layout>> Tier::Attach(const std::string& name,
                                                   const std::string& version,
                                                   const Describe& describe) {
  {
    const std::scoped_lock lock(mutex_);
    if (layout_ && version == version_ && name == name_ && !dropped_ && !has_pending_)
      return layout_;
  }
  const std::scoped_lock change(change_mutex_);
  if (pending_ && version != replaced_version_) {
    {
      const std::scoped_lock lock(mutex_);
      layout_.reset();
    }
    CB_TRY(AdoptPending());
  }
  if (running_ddl_ == 0) SetPending(std::nullopt);
  if (dropped_) CB_TRY(SaveState({cold()->generation}));
  CB_ASSIGN(const auto spec, describe());
  const std::optional<db::TableDefinition>& stored = cold()->summary->definition;
  CB_ASSIGN(auto layout, stored ? OpenLayout(spec, *stored) : NewLayout(spec));
  const std::scoped_lock lock(mutex_);
  name_ = name;
  version_ = version;
  layout_ = std::move(layout);
  return layout_;
}

std::shared_ptr<const Layout> Tier::layout() const {
  const std::scoped_lock lock(mutex_);
  return layout_;
}

std::string Tier::name() const {
  const std::scoped_lock lock(mutex_);
  return name_;
}

std::shared_ptr<const ColdPart> Tier::cold() const {
  const std::scoped_lock lock(mutex_);
  return cold_;
}

Result<Generation> Tier::GenerationIn(SideTable& snapshot) const {
  CB_ASSIGN(const auto state, SideRows(snapshot, id_).ReadState());
  // The snapshot is from before the table was tiered.
  if (!state) return Generation();
  const std::scoped_lock lock(mutex_);
  const bool adopted = state->pending && adopted_epochs_.contains(state->pending->epoch);
  Generation generation = adopted ? *state->pending : state->current;
  while (generation.rows > 0 && generation.epoch != cold_->generation.epoch) {
    const auto successor = successors_.find(generation.id);
    if (successor == successors_.end()) return db::TableChanged();
    generation = successor->second;
  }
  return generation;
}

Result<TableLocation> Tier::Locate(const Generation& generation) const {
  db::Snapshot state = database_.Current();
  if (!state || state->Find(generation.table) == nullptr) {
    CB_ASSIGN(state, database_.Sync());
  }
  if (const db::Table* table = state->Find(generation.table))
    return TableLocation{&database_, {table->id, table->defined_at}};
  if (generation.id != cold()->generation.id) return db::TableChanged();
  return Fail(
      ErrorCode::kMissing,
      fmt::format("{} lacks this table's cold rows as this server knows them. If the server was "
                  "restored or cloned, give it a copy of the store from the same time or up to "
                  "hbase_orphan_retention later",
                  database_.store().Describe()));
}

// The generation gets a new id, which stops a move that has begun under the old layout.
Result<bool> Tier::ReplaceLayout(std::shared_ptr<const Layout> layout) {
  const std::scoped_lock change(change_mutex_);
  if (cold()->summary->rows > 0) return false;
  if (pending_ || dropped_ || running_ddl_ > 0) return ColdPartChanged();
  ColdPart next = *cold();
  next.generation.id = RandomId();
  next.summary = std::make_shared<const Summary>(Summary::For(layout->mapping()));
  auto published = std::make_shared<const ColdPart>(std::move(next));

  CB_ASSIGN(const auto transaction, services_.Begin(Isolation::kReadCommitted));
  SideRows rows(transaction->side(), id_);
  CB_TRY(rows.WriteSummary(published->generation.epoch, format::EncodeRecord(*published->summary)));
  CB_TRY(rows.WriteState({published->generation}));
  CB_TRY(transaction->Commit());
  state_is_outdated_ = false;
  SetColdPart(std::move(published));
  const std::scoped_lock lock(mutex_);
  layout_ = std::move(layout);
  return true;
}

Status Tier::Widen(const Generation& base, const BuiltGeneration& built) {
  const std::scoped_lock change(change_mutex_);
  ColdPart widened = *cold();
  // DDL goes by the summary that it found, so that must not change under it.
  if (widened.generation.id != base.id || running_ddl_ > 0) return ColdPartChanged();
  Summary summary = *widened.summary;
  summary.Merge(built.added);
  widened.summary = std::make_shared<const Summary>(std::move(summary));
  CB_TRY(widened.filter->Add(built.added_keys));
  SetColdPart(std::make_shared<const ColdPart>(std::move(widened)));
  return {};
}

Status Tier::Switch(const Generation& base, const BuiltGeneration& built, Caller caller,
                    PrivateTransaction& transaction, const std::function<Status()>& change) {
  if (!latch_.TryLock(Deadline::After(kLatchWait)))
    return Fail(ErrorCode::kLockTimeout,
                "statements are reading or changing the table's cold rows");
  const std::unique_ptr<MoveLatch, void (*)(MoveLatch*)> held(
      &latch_, [](MoveLatch* latch) { latch->Unlock(); });
  const std::scoped_lock changing(change_mutex_);
  ColdPart next = *cold();
  // Until the table is opened again, nobody knows whether its last ALTER took effect.
  if (next.generation.id != base.id || pending_ || dropped_ ||
      (caller == Caller::kMover && running_ddl_ > 0)) {
    return ColdPartChanged();
  }
  next.generation = built.generation;
  auto published = std::make_shared<const ColdPart>(std::move(next));

  CB_TRY(change());
  SideRows rows(transaction.side(), id_);
  if (built.added.rows > 0) {
    CB_TRY(rows.WriteSummary(base.epoch, format::EncodeRecord(*published->summary)));
    CB_TRY(SaveAddedKeys(rows, built));
  }
  CB_TRY(rows.WriteState({built.generation}));
  CrashPoint("tier-switching");
  CB_TRY(transaction.Commit());
  CrashPoint("tier-switched");
  state_is_outdated_ = false;
  if (built.added.rows > 0) last_move_ = services_.Clock();
  SetColdPart(std::move(published));
  return {};
}

Status Tier::SaveState(const TierState& state) {
  CB_ASSIGN(const auto transaction, services_.Begin(Isolation::kReadCommitted));
  CB_TRY(SideRows(transaction->side(), id_).WriteState(state));
  CB_TRY(transaction->Commit());
  SetPending(state.pending);
  state_is_outdated_ = pending_.has_value();
  const std::scoped_lock lock(mutex_);
  dropped_ = state.dropped;
  return {};
}

// The caller has the table open, so a generation that is still pending belongs to an ALTER that
// failed.
Status Tier::BeginDdl() {
  const std::scoped_lock change(change_mutex_);
  if (state_is_outdated_) CB_TRY(SaveState({cold()->generation}));
  ++running_ddl_;
  return {};
}

Status Tier::Propose(const BuiltGeneration& built, const Summary& summary, bool same_rows) {
  const std::scoped_lock change(change_mutex_);
  CB_ASSIGN(const auto transaction, services_.Begin(Isolation::kReadCommitted));
  SideRows rows(transaction->side(), id_);
  CB_TRY(rows.WriteSummary(built.generation.epoch, format::EncodeRecord(summary)));
  CB_TRY(SaveAddedKeys(rows, built));
  CB_TRY(rows.WriteState({cold()->generation, built.generation, version_}));
  CrashPoint("tier-proposing");
  CB_TRY(transaction->Commit());
  CrashPoint("tier-proposed");
  SetPending(built.generation);
  replaced_version_ = version_;
  pending_has_same_rows_ = same_rows;
  state_is_outdated_ = true;
  return {};
}

Status Tier::AdoptPending() {
  CB_ASSIGN(const auto transaction, services_.Begin(Isolation::kRepeatableRead));
  CB_ASSIGN(auto adopted, ReadColdPart(transaction->side(), pending_.value()));
  if (pending_has_same_rows_) {
    const std::scoped_lock lock(mutex_);
    successors_[cold_->generation.id] = adopted->generation;
  }
  SetPending(std::nullopt);
  last_ddl_ = services_.Clock();
  auto_increment_floor_ = 0;
  SetColdPart(std::move(adopted));
  return {};
}

Status Tier::AdoptProposal() {
  const std::scoped_lock change(change_mutex_);
  const TierState state{pending_.value()};
  CB_TRY(AdoptPending());
  return SaveState(state);
}

Status Tier::SaveOutcome() {
  const std::scoped_lock change(change_mutex_);
  if (!state_is_outdated_ || pending_ || dropped_) return {};
  return SaveState({cold()->generation});
}

Status Tier::MarkDropped() {
  const std::scoped_lock change(change_mutex_);
  return SaveState({cold()->generation, pending_, replaced_version_, /*dropped=*/true});
}

}  // namespace coldbase::table
