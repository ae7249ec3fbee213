#include "table/tiered/cold_view.h"

#include <utility>

#include "table/tiered/cold_locks.h"

namespace coldbase::table {
namespace {

// No row has the empty key, so its lock can stand for the turn to promote.
constexpr std::string_view kPromotionTurn;

}  // namespace

ColdView::ColdView(Tier& tier, std::shared_ptr<const Layout> layout, TierHost& host)
    : tier_(tier), layout_(std::move(layout)), host_(host) {
  RefreshPart();
}

void ColdView::RefreshPart() {
  revision_ = tier_.revision();
  part_ = tier_.cold();
}

void ColdView::BeginStatement(const ReadMode& mode) {
  EndStatement();
  mode_ = mode;
  if (reads_latest()) latch_phase_ = tier_.latch().Enter();
}

void ColdView::EndStatement() {
  if (generation_) {
    if (std::exchange(has_promotion_turn_, false)) host_.locks().Unlock(tier_.id(), kPromotionTurn);
    generation_.reset();
    tombstones_.reset();
    transaction_.reset();
    newly_locked_.reset();
  }
  if (std::exchange(shares_latch_, false)) tier_.latch().Unshare();
  if (latch_phase_) tier_.latch().Leave(*std::exchange(latch_phase_, std::nullopt));
}

Status ColdView::Resolve() {
  if (generation_) return {};
  using Mode = TombstoneReader::Mode;
  Generation generation;
  if (reads_latest()) {
    if (!shares_latch_) tier_.latch().Share();
    shares_latch_ = true;
    generation = tier_.cold()->generation;
  } else {
    CB_ASSIGN(SideTable* const side, host_.side());
    CB_ASSIGN(generation, tier_.GenerationIn(*side));
  }
  const Mode latest = mode_.lock ? Mode::kLatestCommitted : Mode::kUncommitted;
  tombstones_.emplace(tier_, host_, generation.tombstone_set,
                      reads_latest() ? latest : Mode::kSnapshot);
  generation_ = generation;
  return {};
}

std::unique_ptr<RowReader> ColdView::NewReader() const {
  return std::make_unique<RowReader>(*layout_, host_, stored_);
}

Result<bool> ColdView::OpenReader(RowReader& reader, std::uint32_t index) {
  CB_TRY(Resolve());
  if (generation_.value().rows == 0) return false;
  if (!transaction_) {
    CB_ASSIGN(const TableLocation location, tier_.Locate(*generation_));
    stored_ = location.ref;
    // A generation never changes, so any state of the catalog that has it will do.
    transaction_.emplace(tier_.database()).set_just_synced(true);
  }
  reader.Open(*transaction_, {.view = db::View::kNewest, .whole_rows = mode_.whole_rows}, index);
  return true;
}

Result<ColdView::Row> ColdView::Check(const std::string& primary_key,
                                      std::optional<db::LockMode> lock, bool wait) {
  CB_TRY(Resolve());
  if (generation_.value().rows == 0) return Row::kHidden;
  if (lock) {
    using Outcome = TransactionLocks::Outcome;
    newly_locked_.reset();
    CB_ASSIGN(SideTable* const side, host_.side());
    CB_ASSIGN(const Outcome outcome,
              host_.locks().Lock(*side, tier_.id(), primary_key, *lock, wait));
    if (outcome == Outcome::kBusy) return Row::kLockedByOther;
    if (outcome == Outcome::kNewlyLocked) newly_locked_ = primary_key;
  }
  CB_ASSIGN(const bool hidden, tombstones_.value().Hides(primary_key));
  if (hidden) Unlock(primary_key);
  return hidden ? Row::kHidden : Row::kLive;
}

void ColdView::Unlock(const std::string& primary_key) {
  if (newly_locked_ != primary_key) return;
  host_.locks().Unlock(tier_.id(), primary_key);
  newly_locked_.reset();
}

Result<bool> ColdView::MayHideAny() {
  CB_TRY(Resolve());
  return tombstones_.value().MayHideAny();
}

Status ColdView::WriteTombstone(const std::string& primary_key) {
  CB_ASSIGN(SideTable* const side, host_.side());
  CB_TRY(
      SideRows(*side, tier_.id()).WriteTombstone(part().generation.tombstone_set, {primary_key}));
  tier_.CountTombstone();
  if (tombstones_) tombstones_->NoteOwn(primary_key);
  if (newly_locked_ == primary_key) newly_locked_.reset();
  return {};
}

Status ColdView::QueueBehindOtherPromotions() {
  if (has_promotion_turn_) return {};
  CB_TRY(Resolve());
  CB_ASSIGN(SideTable* const side, host_.side());
  CB_ASSIGN(const auto outcome,
            host_.locks().Lock(*side, tier_.id(), kPromotionTurn, db::LockMode::kExclusive, true));
  has_promotion_turn_ = outcome == TransactionLocks::Outcome::kNewlyLocked;
  return {};
}

}  // namespace coldbase::table
