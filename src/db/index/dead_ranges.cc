#include "db/index/dead_ranges.h"

#include <algorithm>
#include <functional>
#include <span>

namespace coldbase::db {
namespace {

constexpr std::size_t kMaxRanges = 4096;
constexpr std::size_t kMaxRangesOfIndex = 256;
// A new range makes those that it covers useless, except to readers with older snapshots.
constexpr std::size_t kCoveredRangesKept = 3;
constexpr std::uint64_t kStepsPerLookup = 64;
// Checking this many new entries of a memtable costs about as much as one step of a cursor.
constexpr std::uint64_t kEntriesPerStep = 16;

// Returns the layer as the finder of the range had it, or null if the layer is newer.
const DeadRange::KnownLayer* FindKnown(const DeadRange& range, const Layer& layer) {
  const auto found = std::ranges::find_if(range.layers, [&](const DeadRange::KnownLayer& known) {
    return layer.run ? known.run == layer.run->id : known.memtable.lock() == layer.memtable;
  });
  return found == range.layers.end() ? nullptr : &*found;
}

class Skipper {
 public:
  Skipper(BlockReader& reader, IndexView view) : reader_(reader), view_(std::move(view)) {}

  // See IndexCursor::TombstoneSkipper.
  Result<std::string> FindLastDead(std::string_view start, std::string_view prefix, bool forward) {
    prefix_ = prefix;
    forward_ = forward;
    if (!all_) all_ = Open(view_.layers);
    std::string last(start);
    std::uint64_t tombstones = 0;
    CB_TRY(SeekPast(*all_, last));
    while (OnEntry(*all_) && all_->deleted()) {
      last = all_->key();
      CB_ASSIGN(const std::uint64_t saved, Jump(last));
      tombstones = std::max(tombstones, saved);
      if (saved != 0) CB_TRY(SeekPast(*all_, last));
      CB_ASSIGN(const std::uint64_t steps, StepOverTombstones(*all_, kStepsPerLookup, {}, last));
      tombstones += steps;
    }
    if (tombstones >= kStepsPerLookup) {
      CB_TRY(Remember({.low = std::string(forward ? start : last),
                       .high = std::string(forward ? last : start),
                       .version = view_.version,
                       .tombstones = tombstones}));
    }
    return last;
  }

 private:
  std::unique_ptr<IndexCursor> Open(std::span<const Layer> layers) const {
    auto keys = std::make_unique<IndexCursor>(reader_, view_.schema, layers, Tombstones::kShow);
    keys->SetColumns({});
    return keys;
  }
  bool Precedes(std::string_view key, std::string_view other) const {
    return forward_ ? key < other : key > other;
  }
  Status SeekPast(IndexCursor& cursor, const std::string& key) const {
    return forward_ ? cursor.Seek(key + '\0') : cursor.SeekBefore(key);
  }
  bool OnEntry(IndexCursor& cursor) const {
    return cursor.Valid() && cursor.key().starts_with(prefix_);
  }

  // Takes at most `max_steps` steps, and passes no key beyond `end`, unless that is empty. Sets
  // `last` to the last tombstone's key, and returns the number of steps.
  Result<std::uint64_t> StepOverTombstones(IndexCursor& cursor, std::uint64_t max_steps,
                                           std::string_view end, std::string& last) const {
    std::uint64_t steps = 0;
    for (; steps < max_steps && OnEntry(cursor) && cursor.deleted(); ++steps) {
      if (!end.empty() && Precedes(end, cursor.key())) break;
      last = cursor.key();
      CB_TRY(forward_ ? cursor.Next() : cursor.Prev());
    }
    view_.shared_ranges->tombstones_read() += steps;
    return steps;
  }

  // Moves `last`, which is a dead key, as far on as a remembered range allows. The new value need
  // not be a key of the index. Returns about how many tombstones that saves, or zero.
  Result<std::uint64_t> Jump(std::string& last) {
    std::shared_ptr<const DeadRange> range;
    if (view_.own_ranges) range = view_.own_ranges->Find(view_.index, last, view_.version);
    used_own_range_ |= range != nullptr;
    if (!range) range = view_.shared_ranges->Find(view_.index, last, view_.version);
    if (!range) return 0;
    if (range != range_) Use(range);
    const std::string& end = forward_ ? high_ : range->low;
    if (!newer_ || last == end || last > high_) return 0;
    CB_TRY(SeekPast(*newer_, last));
    std::string reached = last;
    CB_TRY(StepOverTombstones(*newer_, UINT64_MAX, end, reached));
    if (!newer_->Valid() || Precedes(end, newer_->key())) {
      reached = end;
    } else {
      // This key may be live, so the jump ends at the entry before it.
      CB_TRY(forward_ ? all_->SeekBefore(std::string(newer_->key()))
                      : all_->Seek(std::string(newer_->key()) + '\0'));
      if (all_->Valid() && Precedes(reached, all_->key())) reached = all_->key();
      if (reached == last) CB_TRY(SeekPast(*all_, last));
    }
    if (reached == last) return 0;
    last = std::move(reached);
    return range->tombstones;
  }

  // Opens `newer_` on the entries that the finder of the range did not have, and sets `high_`.
  // Leaves `newer_` null if collecting those entries would cost more than the range saves.
  void Use(const std::shared_ptr<const DeadRange>& range) {
    range_ = range;
    newer_.reset();
    high_ = range->high;
    Layers newer;
    for (const Layer& layer : view_.layers) {
      const DeadRange::KnownLayer* const known = FindKnown(*range, layer);
      if (known == nullptr) {
        newer.push_back(layer);
      } else if (known->entries >= layer.entries()) {
        continue;
      } else if (layer.run) {
        // A transaction has extended its run, which only adds keys after the run's former end.
        high_ = std::min(high_, known->last_key);
      } else {
        if (layer.entries() - known->entries > kEntriesPerStep * range->tombstones) return;
        auto added =
            layer.memtable->Slice(known->entries, layer.entries(), range->low, range->high);
        newer.push_back({.memtable = added, .memtable_entries = added->size()});
      }
    }
    newer_ = Open(newer);
  }

  Status Remember(DeadRange range) const {
    for (const Layer& layer : view_.layers) {
      range.layers.push_back({layer.run ? layer.run->id : 0, layer.memtable, layer.entries(),
                              layer.run ? layer.run->last_key : std::string()});
    }
    if (view_.committed_layers < view_.layers.size()) {
      view_.own_ranges->Add(view_.index, range);
      // The range holds for other transactions too if this one has changed no key in it. After a
      // rollback, the layers may no longer show the changes that an own range rests on.
      if (used_own_range_) return {};
      const auto own = Open(std::span(view_.layers).subspan(view_.committed_layers));
      CB_TRY(own->Seek(range.low));
      if (own->Valid() && own->key() <= range.high) return {};
      range.layers.resize(view_.committed_layers);
    }
    range.version.own_changes = 0;
    view_.shared_ranges->Add(view_.index, std::move(range));
    return {};
  }

  BlockReader& reader_;
  const IndexView view_;
  std::string prefix_;
  bool forward_ = true;
  bool used_own_range_ = false;
  std::unique_ptr<IndexCursor> all_;
  std::shared_ptr<const DeadRange> range_;  // The last one found.
  std::unique_ptr<IndexCursor> newer_;
  std::string high_;  // The range can be trusted up to this key.
};

}  // namespace

std::shared_ptr<const DeadRange> DeadRanges::Find(const IndexId& index, std::string_view key,
                                                  const IndexVersion& version) const {
  const std::scoped_lock lock(mutex_);
  const auto found = indexes_.find(index);
  if (found == indexes_.end()) return nullptr;
  for (const auto& range : found->second.ranges) {
    if (range->low <= key && key <= range->high && version.Includes(range->version)) return range;
  }
  return nullptr;
}

void DeadRanges::Add(const IndexId& index, DeadRange range) {
  const auto added = std::make_shared<const DeadRange>(std::move(range));
  const std::scoped_lock lock(mutex_);
  OfIndex& of_index = indexes_[index];
  std::vector<std::shared_ptr<const DeadRange>> kept{added};
  std::size_t covered = 0;
  for (const auto& older : of_index.ranges) {
    const bool is_covered = added->low <= older->low && older->high <= added->high &&
                            added->version.Includes(older->version);
    if (is_covered && ++covered > kCoveredRangesKept) continue;
    if (kept.size() < kMaxRangesOfIndex) kept.push_back(older);
  }
  ranges_ += kept.size() - of_index.ranges.size();
  of_index = {std::move(kept), ++clock_};
  while (ranges_ > kMaxRanges) {
    const auto oldest = std::ranges::min_element(
        indexes_, {}, [](const auto& item) { return item.second.added_at; });
    ranges_ -= oldest->second.ranges.size();
    indexes_.erase(oldest);
  }
}

IndexCursor::TombstoneSkipper NewTombstoneSkipper(BlockReader& reader, IndexView view) {
  return std::bind_front(&Skipper::FindLastDead,
                         std::make_shared<Skipper>(reader, std::move(view)));
}

}  // namespace coldbase::db
