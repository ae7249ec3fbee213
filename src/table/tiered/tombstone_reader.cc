#include "table/tiered/tombstone_reader.h"

#include <algorithm>
#include <utility>

namespace coldbase::table {
namespace {

constexpr std::size_t kListedPerProbe = 16;
constexpr std::size_t kMaxListedTombstones = 1 << 20;
constexpr std::size_t kProbesBeforeLatestListing = 8;

}  // namespace

TombstoneReader::TombstoneReader(Tier& tier, TierHost& host, std::uint64_t set, Mode mode)
    : tier_(tier),
      host_(host),
      set_(set),
      mode_(mode),
      next_listing_(mode == Mode::kSnapshot ? 1 : kProbesBeforeLatestListing) {}

Result<SideRows> TombstoneReader::PrivateRows(Isolation isolation) {
  auto& transaction = isolation == Isolation::kReadCommitted ? committed_ : uncommitted_;
  if (!transaction) {
    CB_ASSIGN(transaction, tier_.services().Begin(isolation));
  }
  return SideRows(transaction->side(), tier_.id());
}

Status TombstoneReader::TryToList() {
  const std::size_t limit = next_listing_ * kListedPerProbe;
  next_listing_ = limit < kMaxListedTombstones ? 4 * next_listing_ : SIZE_MAX;
  written_when_listed_ = tier_.tombstones_written();
  std::unordered_set<std::string> keys;
  bool complete = true;
  const auto list = [&](Result<SideRows> rows) -> Status {
    if (!rows) return Fail(rows.error());
    CB_ASSIGN(auto tombstones, rows->ListTombstones(set_, limit));
    complete = complete && tombstones.size() < limit;
    for (Tombstone& tombstone : tombstones) keys.insert(std::move(tombstone.key));
    return {};
  };
  if (mode_ == Mode::kSnapshot) {
    CB_ASSIGN(SideTable* const side, host_.side());
    CB_TRY(list(SideRows(*side, tier_.id())));
  } else {
    CB_TRY(list(PrivateRows(Isolation::kReadCommitted)));
    CB_TRY(list(PrivateRows(Isolation::kReadUncommitted)));
  }
  if (complete) listed_ = std::move(keys);
  return {};
}

Result<bool> TombstoneReader::Hides(const std::string& primary_key) {
  if (mode_ != Mode::kSnapshot && written_when_listed_ != tier_.tombstones_written())
    listed_.reset();
  if (!listed_ && ++probes_ >= next_listing_) CB_TRY(TryToList());
  if (listed_ && (listed_->empty() || !listed_->contains(primary_key))) return false;
  return listed_ && mode_ == Mode::kSnapshot ? true : Probe(primary_key);
}

Result<bool> TombstoneReader::Probe(const std::string& primary_key) {
  CB_ASSIGN(SideTable* const side, host_.side());
  SideRows own(*side, tier_.id());
  if (mode_ == Mode::kSnapshot) return own.HasTombstone(set_, primary_key);

  // After a crash, InnoDB may still be rolling back a fold. Only a committed read then shows the
  // tombstones that the fold had deleted.
  CB_ASSIGN(SideRows committed, PrivateRows(Isolation::kReadCommitted));
  CB_ASSIGN(const bool is_committed, committed.HasTombstone(set_, primary_key));
  if (is_committed) return true;
  CB_ASSIGN(SideRows uncommitted, PrivateRows(Isolation::kReadUncommitted));
  CB_ASSIGN(const bool exists, uncommitted.HasTombstone(set_, primary_key));
  if (!exists || mode_ == Mode::kUncommitted) return exists;
  // The writer is this transaction, or one that has outlived its session and so its cold locks: a
  // prepared XA transaction, or one that is being rolled back after a crash.
  return own.AwaitTombstone(set_, {primary_key});
}

Status TombstoneReader::LockCommitted(const std::string& primary_key) {
  CB_ASSIGN(SideRows committed, PrivateRows(Isolation::kReadCommitted));
  CB_ASSIGN(const bool exists, committed.Has(set_, {primary_key}));
  if (!exists) return {};
  CB_ASSIGN(SideTable* const side, host_.side());
  CB_TRY(SideRows(*side, tier_.id()).AwaitTombstone(set_, {primary_key}));
  return {};
}

Result<bool> TombstoneReader::MayHideAny() {
  if (mode_ != Mode::kSnapshot) return true;
  if (!listed_ && probes_++ == 0) CB_TRY(TryToList());
  return !listed_ || !listed_->empty();
}

Result<const std::vector<std::string>*> TombstoneReader::SortedKeys() {
  if (!sorted_ && !too_many_to_sort_) {
    CB_ASSIGN(SideTable* const side, host_.side());
    CB_ASSIGN(auto tombstones,
              SideRows(*side, tier_.id()).ListTombstones(set_, kMaxListedTombstones));
    too_many_to_sort_ = tombstones.size() >= kMaxListedTombstones;
    if (too_many_to_sort_) return nullptr;
    std::vector<std::string> keys;
    keys.reserve(tombstones.size());
    for (Tombstone& tombstone : tombstones) keys.push_back(std::move(tombstone.key));
    // The side table orders short keys, but has long keys by their hashes.
    if (!std::ranges::is_sorted(keys)) std::ranges::sort(keys);
    sorted_ = std::move(keys);
  }
  return sorted_ ? &*sorted_ : nullptr;
}

void TombstoneReader::NoteOwn(const std::string& primary_key) {
  ++written_when_listed_;
  if (!listed_) return;
  listed_->insert(primary_key);
  if (listed_->size() > kMaxListedTombstones) listed_.reset();
}

}  // namespace coldbase::table
