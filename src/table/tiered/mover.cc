#include "table/tiered/mover.h"

#include <xxhash.h>

#include <thread>
#include <utility>
#include <vector>

#include "base/random.h"
#include "format/row.h"
#include "table/layout/row_encoder.h"
#include "table/packed/packed_layout.h"
#include "table/tiered/generation_builder.h"

namespace coldbase::table {
namespace {

using Isolation = PrivateTransaction::Isolation;
using Mode = MoveTransaction::Mode;

// This bounds the memory of a fold, and the time for which it holds up locking statements.
constexpr std::size_t kMaxFoldedTombstones = 250'000;
constexpr std::chrono::seconds kStatementWait(10);
constexpr int kSwitchAttempts = 20;
constexpr std::chrono::milliseconds kSwitchPause(250);

Failure ColdPartIsBusy(const char* reason) { return Fail(ErrorCode::kLockTimeout, reason); }

// One move or fold.
class Mover {
 public:
  Mover(Tier& tier, std::function<bool()> interrupted)
      : tier_(tier), interrupted_(std::move(interrupted)) {}

  // Step 1, without the rows.
  Status ReadTombstones(SideTable& snapshot) {
    CB_ASSIGN(base_, tier_.GenerationIn(snapshot));
    layout_ = tier_.layout();
    if (!layout_ || base_.id != tier_.cold()->generation.id) return db::TableChanged();
    CB_ASSIGN(
        tombstones_,
        SideRows(snapshot, tier_.id()).ListTombstones(base_.tombstone_set, kMaxFoldedTombstones));
    return {};
  }
  const Generation& base() const { return base_; }
  const Layout& layout() const { return *layout_; }
  bool has_tombstones() const { return !tombstones_.empty(); }
  bool has_all_tombstones() const { return tombstones_.size() < kMaxFoldedTombstones; }

  // Step 2. `snapshot` is null for a fold. If `shared` is set, its runs have the added rows.
  Status Build(const MoveTransaction* snapshot,
               const std::function<Status(GenerationBuilder&)>& add_rows,
               const db::TableRef* shared = nullptr) {
    const auto progress = [&](std::uint64_t /*rows*/) -> Status {
      if (snapshot != nullptr && snapshot->HoldsUpDdl())
        return ColdPartIsBusy("the move has given way to DDL on the table");
      return interrupted_() ? InterruptedError() : Status();
    };
    CB_ASSIGN(const auto builder,
              shared == nullptr
                  ? GenerationBuilder::Start(tier_, layout_, base_, progress)
                  : GenerationBuilder::StartWithRunsOf(*shared, tier_, layout_, base_, progress));
    GenerationReader& old_rows = builder->base_rows();
    encoder_ = layout_->NewEncoder(old_rows.handle().host());
    for (std::size_t i = 0; i < tombstones_.size(); ++i) {
      if (i > 0 && tombstones_[i].key == tombstones_[i - 1].key) continue;
      CB_ASSIGN(const bool stored, old_rows.Find(0, tombstones_[i].key));
      if (stored) CB_TRY(builder->Remove(old_rows.record()));
    }
    CB_TRY(add_rows(*builder));
    CB_ASSIGN(built_, builder->Finish());
    return {};
  }
  std::uint64_t added_rows() const { return built_.added.rows; }

  Status CopyHotRows(MoveTransaction& snapshot, std::span<const std::string> positions,
                     GenerationBuilder& builder) {
    for (const std::string& position : positions) {
      CB_ASSIGN(const bool found, snapshot.ReadHot(position));
      if (!found) continue;
      CB_ASSIGN(const XXH128_hash_t hash, HashOf(snapshot.record()));
      copies_.push_back(
          {position, ComputePrimaryKey(layout_->mapping(), snapshot.record(), 0), hash});
      CB_TRY(builder.Add(snapshot.record()));
    }
    return {};
  }

  // Step 3.
  Status Announce() {
    if (added_rows() == 0) return {};
    CB_TRY(tier_.Widen(base_, built_));
    if (tier_.latch().AwaitEarlierStatements(Deadline::After(kStatementWait))) return {};
    return ColdPartIsBusy("a long statement is writing or locking rows of the table");
  }

  // For adopted rows, which clients did not know of when they checked their keys.
  Status CheckAgainstHotRows(MoveTransaction& hot) {
    CB_ASSIGN(
        const auto tombstones,
        SideRows(hot.side(), tier_.id()).ListTombstones(base_.tombstone_set, kMaxFoldedTombstones));
    if (tombstones != tombstones_) return ColdPartIsBusy("cold rows have changed meanwhile");
    CB_ASSIGN(const TableLocation location, tier_.Locate(built_.generation));
    GenerationReader cold(location, layout_);
    const RowMapping& mapping = layout_->mapping();
    std::string key;
    for (std::uint32_t index = 0; index < mapping.indexes.size(); ++index) {
      const std::uint32_t parts = mapping.definition.indexes[index].unique_parts;
      if (parts == 0) continue;
      CB_TRY(hot.ScanHot(mapping.indexes[index].key_number, [&]() -> Result<bool> {
        if (interrupted_()) return InterruptedError();
        if (!ComputeKey(key, mapping, index, parts, hot.record())) return true;
        if (key > built_.added.indexes[index].max_key) return false;
        if (!built_.added.MayHavePrefix(index, key)) return true;
        CB_ASSIGN(const bool taken, cold.Find(index, key));
        if (taken) return Fail(ErrorCode::kDuplicateKey, "duplicate key");
        return true;
      }));
    }
    return {};
  }

  // Step 4. `hot` is null for a fold, and otherwise is the same object as `transaction`.
  Result<std::uint64_t> Switch(PrivateTransaction& transaction, MoveTransaction* hot,
                               Tier::Caller caller, const std::function<Status()>& also = nullptr) {
    std::uint64_t moved = 0;
    bool began = false;
    const auto change = [&]() -> Status {
      began = true;
      SideRows rows(transaction.side(), tier_.id());
      for (const Tombstone& tombstone : tombstones_) {
        // A client's tombstone that stays hides nothing, and goes in a later fold.
        const Status deleted = rows.DeleteTombstone(base_.tombstone_set, tombstone);
        if (!deleted.Is(ErrorCode::kLockTimeout) || tombstone.writer == Tombstone::Writer::kMover)
          CB_TRY(deleted);
      }
      for (const Copy& copy : copies_) {
        const Result<bool> deleted = DeleteOriginal(*hot, rows, copy);
        if (!deleted && !deleted.Is(ErrorCode::kLockTimeout)) return Fail(deleted.error());
        if (deleted && *deleted) {
          ++moved;
          continue;
        }
        CB_TRY(rows.WriteTombstone(base_.tombstone_set, {copy.key, Tombstone::Writer::kMover}));
        tier_.CountTombstone();
      }
      return also ? also() : Status();
    };
    for (int attempt = 1;; ++attempt) {
      const Status switched = tier_.Switch(base_, built_, caller, transaction, change);
      if (switched) return moved;
      const bool gives_up = attempt == kSwitchAttempts || (hot != nullptr && hot->HoldsUpDdl());
      if (began || gives_up || !switched.Is(ErrorCode::kLockTimeout)) return Fail(switched.error());
      if (interrupted_()) return InterruptedError();
      std::this_thread::sleep_for(kSwitchPause);
    }
  }

 private:
  struct Copy {
    std::string_view position;
    std::string key;
    XXH128_hash_t hash;
  };

  Result<XXH128_hash_t> HashOf(const Byte* record) {
    CB_ASSIGN(const db::IndexEntries row, encoder_->Encode(record, 0));
    encoded_.clear();
    format::AppendRow(encoded_, layout_->definition().indexes.front().schema, row.front(), false);
    return XXH3_128bits(encoded_.data(), encoded_.size());
  }

  // Returns false if the hot row is no longer the one that was copied.
  Result<bool> DeleteOriginal(MoveTransaction& hot, SideRows& rows, const Copy& copy) {
    CB_ASSIGN(const bool found, hot.ReadHot(copy.position));
    if (!found) return false;
    CB_ASSIGN(const XXH128_hash_t hash, HashOf(hot.record()));
    if (XXH128_isEqual(hash, copy.hash) == 0) return false;
    // A client may have changed the row and changed it back, and left a tombstone in doing so.
    CB_TRY(rows.DeleteTombstone(base_.tombstone_set, {copy.key}));
    CB_TRY(hot.DeleteHot());
    return true;
  }

  Tier& tier_;
  const std::function<bool()> interrupted_;
  Generation base_;
  std::shared_ptr<const Layout> layout_;
  std::vector<Tombstone> tombstones_;
  std::vector<Copy> copies_;
  std::unique_ptr<RowEncoder> encoder_;
  std::string encoded_;
  BuiltGeneration built_;
};

// A hidden row that is not folded could have a unique key of a row that is being added.
Result<std::unique_ptr<MoveTransaction>> BeginMove(Tier& tier, Mover& mover,
                                                   const OpenForMove& open,
                                                   const std::function<bool()>& interrupted) {
  CB_ASSIGN(auto snapshot, open(Mode::kSnapshot));
  CB_TRY(mover.ReadTombstones(snapshot->side()));
  if (mover.has_all_tombstones()) return snapshot;
  snapshot.reset();
  CB_TRY(Fold(tier, Tier::Caller::kMover, interrupted));
  return ColdPartIsBusy("many cold rows had changed, and have been folded first");
}

// Gives the tier a layout that fits the source's runs, and returns it. Returns null if there is
// none. An earlier attempt may have done so already.
Result<std::shared_ptr<const Layout>> PrepareToShareRuns(Tier& tier, const AdoptRequest& request) {
  if (!request.source_layout || tier.cold()->generation.rows > 0) return nullptr;
  CB_ASSIGN(auto open, request.open(Mode::kSnapshot));
  const std::shared_ptr<const Layout> current = tier.layout();
  CB_ASSIGN(auto layout, LayoutSharingRuns(current->mapping().spec, *request.source_layout));
  if (!layout || layout->definition() == current->definition()) return layout;
  open.reset();
  CB_ASSIGN(open, request.open(Mode::kKeepAllOut));
  CB_ASSIGN(const bool replaced, tier.ReplaceLayout(layout));
  return replaced ? layout : nullptr;
}

}  // namespace

Result<std::uint64_t> MoveToCold(Tier& tier, const MoveRequest& request) {
  Mover mover(tier, request.interrupted);
  CB_ASSIGN(auto snapshot, BeginMove(tier, mover, request.open, request.interrupted));
  CB_TRY(mover.Build(snapshot.get(), [&](GenerationBuilder& builder) {
    return mover.CopyHotRows(*snapshot, request.positions, builder);
  }));
  snapshot.reset();
  CB_TRY(mover.Announce());
  CB_ASSIGN(const auto transaction, request.open(Mode::kWrite));
  return mover.Switch(*transaction, transaction.get(), Tier::Caller::kMover);
}

Result<std::uint64_t> Adopt(Tier& tier, const AdoptRequest& request) {
  CB_ASSIGN(const auto sharing, PrepareToShareRuns(tier, request));
  Mover mover(tier, request.interrupted);
  CB_ASSIGN(auto snapshot, BeginMove(tier, mover, request.open, request.interrupted));
  // A move may have come between the two steps. A tombstone would take a row out of the shared
  // runs.
  const bool shares = sharing && sharing->definition() == mover.layout().definition() &&
                      mover.base().rows == 0 && !mover.has_tombstones();
  const auto add_rows = [&](GenerationBuilder& builder) {
    return request.read_rows([&](const Byte* record) { return builder.Add(record); });
  };
  CB_TRY(mover.Build(snapshot.get(), add_rows, shares ? &request.source : nullptr));
  snapshot.reset();
  CB_TRY(mover.Announce());
  CB_ASSIGN(const auto transaction, request.open(Mode::kKeepWritersOut));
  CB_TRY(mover.CheckAgainstHotRows(*transaction));
  CB_TRY(mover.Switch(*transaction, transaction.get(), Tier::Caller::kMover,
                      [&] { return request.change_with_rows(*transaction); }));
  return mover.added_rows();
}

Status MakeOwnGeneration(Tier& tier) {
  const Generation base = tier.cold()->generation;
  CB_ASSIGN(const TableLocation location, tier.Locate(base));
  CB_ASSIGN(const auto stored, location.Resolve());
  CB_ASSIGN(auto created, tier.database().generations().Create(tier.id(), stored->name,
                                                               *stored->definition, base.table));
  BuiltGeneration built{.generation = base, .pin = std::move(created.pin)};
  built.generation.id = RandomId();
  built.generation.table = created.ref.id;
  CB_ASSIGN(const auto transaction, tier.services().Begin(Isolation::kReadCommitted));
  return tier.Switch(base, built, Tier::Caller::kMover, *transaction, [] { return Status(); });
}

Status Fold(Tier& tier, Tier::Caller caller, const std::function<bool()>& interrupted) {
  while (true) {
    Mover mover(tier, interrupted);
    CB_ASSIGN(auto transaction, tier.services().Begin(Isolation::kRepeatableRead));
    CB_TRY(mover.ReadTombstones(transaction->side()));
    transaction.reset();
    if (!mover.has_tombstones()) return {};
    CB_TRY(mover.Build(nullptr, [](GenerationBuilder& /*builder*/) { return Status(); }));
    CB_ASSIGN(transaction, tier.services().Begin(Isolation::kReadCommitted));
    CB_TRY(mover.Switch(*transaction, nullptr, caller));
    if (mover.has_all_tombstones()) return {};
  }
}

}  // namespace coldbase::table
