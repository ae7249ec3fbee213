#include "db/index/index_cursor.h"

#include <algorithm>
#include <ranges>

#include "base/bytes.h"

namespace coldbase::db {

IndexCursor::IndexCursor(BlockReader& reader, std::shared_ptr<const format::Schema> schema,
                         std::span<const Layer> layers, Tombstones tombstones, Caching caching)
    : reader_(reader),
      schema_(std::move(schema)),
      stack_(layers.begin(), layers.end()),
      tombstones_(tombstones) {
  layers_.reserve(layers.size());
  for (const Layer& layer : layers) {
    if (layer.run) {
      layers_.push_back(std::make_unique<RunCursor>(reader, *schema_, layer.run, caching));
    } else {
      layers_.push_back(MemTable::NewCursor(layer.memtable, layer.memtable_entries, *schema_));
    }
  }
  std::ranges::reverse(layers_);
}

std::size_t IndexCursor::CountReplaceableRuns() const {
  if (base_ != nullptr || hidden_) return 0;
  return std::ranges::find(stack_, nullptr, &Layer::run) - stack_.begin();
}

RunCursor& IndexCursor::RunAt(std::size_t layer) const {
  return dynamic_cast<RunCursor&>(*layers_[layers_.size() - 1 - layer]);
}

std::unique_ptr<IndexCursor> IndexCursor::OpenKeysAbove(std::size_t layer) const {
  const Run& run = *stack_[layer].run;
  Layers above;
  for (const Layer& newer : std::span(stack_).subspan(layer + 1)) {
    if (!newer.run ||
        (newer.run->first_key <= run.last_key && run.first_key <= newer.run->last_key))
      above.push_back(newer);
  }
  if (above.empty()) return nullptr;
  auto keys = std::make_unique<IndexCursor>(reader_, schema_, above, Tombstones::kShow);
  keys->SetColumns({});
  return keys;
}

void IndexCursor::ReplaceLayer(std::size_t layer, Cursor& replacement) {
  replacements_.resize(layers_.size());
  replacements_[layers_.size() - 1 - layer] = &replacement;
}

void IndexCursor::RestoreLayers() {
  if (replacements_.empty()) return;
  const auto replaced = std::ranges::find(replacements_, current_);
  if (current_ != nullptr && replaced != replacements_.end())
    current_ = layers_[replaced - replacements_.begin()].get();
  replacements_.clear();
  // The other layers may be past entries that were left out, so the next move must seek.
  active_.clear();
  direction_ = Direction::kNone;
}

Status IndexCursor::PeekAhead(std::size_t count, std::span<const std::uint32_t> columns,
                              const std::function<void(format::Row)>& visit) {
  if (current_ == nullptr || direction_ == Direction::kNone) return {};
  return current_->VisitAhead({count, direction_ == Direction::kForward, prefix_, columns}, visit);
}

std::uint64_t IndexCursor::AddPrefetchRequests(std::string_view key,
                                               std::vector<BlockRequest>& requests) const {
  std::uint64_t bytes = 0;
  for (const auto& layer : layers_) {
    const auto* const run = dynamic_cast<const RunCursor*>(layer.get());
    if (run != nullptr && run->MayContain(key)) bytes += run->AddPrefetchRequest(key, requests);
  }
  return bytes;
}

bool IndexCursor::HasCached(const std::string& key) const {
  std::vector<BlockRequest> requests;
  AddPrefetchRequests(key, requests);
  return requests.empty();
}

Result<std::size_t> IndexCursor::Prefetch(std::span<const std::string> keys) {
  // Each round goes one level down the runs. The rounds are limited because a small cache may never
  // hold all the blocks at once. Few runs have more levels than this.
  constexpr int kLevels = 4;
  const std::size_t all_keys = keys.size();
  for (int level = 0; level < kLevels; ++level) {
    std::vector<BlockRequest> requests;
    std::uint64_t bytes = 0;
    for (std::size_t count = 0; count < keys.size(); ++count) {
      const std::size_t requests_before = requests.size();
      bytes += AddPrefetchRequests(keys[count], requests);
      if (bytes <= reader_.PrefetchLimit()) continue;
      requests.resize(requests_before);
      keys = keys.first(count);
    }
    CB_TRY(reader_.Prefetch(requests));
    if (std::ranges::none_of(requests, &BlockRequest::directory)) break;
  }
  // If the cache cannot take even one key's blocks, trying again for each key would be wasted.
  return keys.empty() ? all_keys : keys.size();
}

Status IndexCursor::Seek(std::string_view key) { return SeekWithin({}, key); }

Status IndexCursor::SeekBefore(std::string_view key) {
  prefix_.clear();
  return SeekAllLayers(key, Direction::kBackward);
}

Status IndexCursor::SeekWithin(std::string_view prefix, std::string_view key) {
  prefix_ = prefix;
  return SeekAllLayers(key, Direction::kForward);
}

Status IndexCursor::SeekLastWithin(std::string_view prefix) {
  prefix_ = prefix;
  return SeekAllLayers(PrefixEnd(prefix), Direction::kBackward);
}

Status IndexCursor::Find(std::string_view key) {
  prefix_.clear();
  current_ = nullptr;
  direction_ = Direction::kNone;
  for (const auto& layer : layers_) {
    if (!layer->MayContain(key)) continue;
    CB_TRY(layer.get() == base_ ? base_->Find(key) : layer->Seek(key));
    if (!layer->Valid() || layer->key() != key) continue;
    if (tombstones_ == Tombstones::kShow || !layer->deleted()) current_ = layer.get();
    break;
  }
  return {};
}

Status IndexCursor::SeekAllLayers(std::string_view key, Direction direction) {
  CB_TRY(PositionLayers(key, direction));
  return FindNextVisible(true);
}

Status IndexCursor::PositionLayers(std::string_view key, Direction direction) {
  current_ = nullptr;
  direction_ = direction;
  active_.clear();
  if (base_ != nullptr) {
    const std::string end = PrefixEnd(prefix_);
    base_->SetBounds(std::max(low_, prefix_),
                     high_.empty() || (!end.empty() && end < high_) ? end : high_);
  }
  for (std::size_t i = 0; i < layers_.size(); ++i) {
    const bool replaced = !replacements_.empty() && replacements_[i] != nullptr;
    Cursor* const layer = replaced ? replacements_[i] : layers_[i].get();
    if (!prefix_.empty() && !layer->MayContain(prefix_)) continue;
    CB_TRY(direction == Direction::kForward ? layer->Seek(key) : layer->SeekBefore(key));
    if (layer->Valid()) active_.push_back(layer);
  }
  return {};
}

Status IndexCursor::Next() {
  if (direction_ == Direction::kForward) return Advance();
  return SeekAllLayers(std::string(key()) + '\0', Direction::kForward);
}

Status IndexCursor::Prev() {
  if (direction_ == Direction::kBackward) return Advance();
  return SeekAllLayers(std::string(key()), Direction::kBackward);
}

Status IndexCursor::Advance() {
  // A scan of one layer is the common case, and needs none of the merging.
  if (active_.size() == 1 && prefix_.empty() && !hidden_) {
    Cursor* const layer = std::exchange(current_, nullptr);
    CB_TRY(direction_ == Direction::kForward ? layer->Next() : layer->Prev());
    if (!layer->Valid()) return {};
    current_ = layer;
    if (!layer->deleted() || tombstones_ == Tombstones::kShow) return {};
  }
  CB_TRY(StepPastCurrentKey());
  // A replacement may have shown a sum of entries that lie ahead. A seek would count them again.
  return FindNextVisible(replacements_.empty());
}

// Moves every layer past the current key.
Status IndexCursor::StepPastCurrentKey() {
  Cursor* const winner = std::exchange(current_, nullptr);
  const auto move = [this](Cursor* layer) {
    return direction_ == Direction::kForward ? layer->Next() : layer->Prev();
  };
  bool any_ended = false;
  for (Cursor* layer : active_) {
    if (layer == winner || layer->key() != winner->key()) continue;
    CB_TRY(move(layer));
    any_ended |= !layer->Valid();
  }
  CB_TRY(move(winner));
  if (any_ended || !winner->Valid()) {
    std::erase_if(active_, [](const Cursor* layer) { return !layer->Valid(); });
  }
  return {};
}

// Picks the layer whose key comes next. With only one layer, no keys are compared or even built.
Status IndexCursor::FindNextVisible(bool may_seek) {
  constexpr std::size_t kStepsBeforeSkipping = 128;
  for (std::size_t steps = 1; !active_.empty(); ++steps) {
    Cursor* best = active_.front();
    for (std::size_t i = 1; i < active_.size(); ++i) {
      const int order = active_[i]->key().compare(best->key());
      if (direction_ == Direction::kForward ? order < 0 : order > 0) best = active_[i];
    }
    if (!prefix_.empty() && !best->key().starts_with(prefix_)) break;
    current_ = best;
    bool skip = tombstones_ == Tombstones::kSkip && best->deleted();
    if (hidden_ && !skip) {
      CB_ASSIGN(skip, IsHidden(*best));
    }
    if (!skip) break;
    // The skipper remembers its start as dead, but a replacement may show a live row as a
    // tombstone.
    const bool far = steps % kStepsBeforeSkipping == 0 && may_seek && skipper_ && best->deleted() &&
                     std::ranges::count(replacements_, best) == 0;
    CB_TRY(far ? SeekPastTombstones() : StepPastCurrentKey());
  }
  return {};
}

Status IndexCursor::SeekPastTombstones() {
  const bool forward = direction_ == Direction::kForward;
  CB_ASSIGN(const std::string last,
            skipper_(std::exchange(current_, nullptr)->key(), prefix_, forward));
  return PositionLayers(forward ? last + '\0' : last, direction_);
}

Result<bool> IndexCursor::IsHidden(Cursor& layer) {
  const auto oldest = std::span(layers_).last(filtered_layers_);
  const auto is_layer = [&](const auto& candidate) { return candidate.get() == &layer; };
  return std::ranges::any_of(oldest, is_layer) ? hidden_(layer) : false;
}

Status IndexCursor::ReadAll(std::vector<format::Value>& row) {
  if (all_columns_.empty()) {
    for (std::uint32_t column = 0; column < schema_->columns.size(); ++column)
      (schema_->columns[column].dropped ? dropped_columns_ : all_columns_).push_back(column);
  }
  row.resize(schema_->columns.size());
  CB_TRY(Read(all_columns_, row));
  for (const std::uint32_t column : dropped_columns_) row[column] = {};
  return {};
}

bool IndexCursor::HasOlderVersion() const {
  return std::ranges::any_of(active_, [this](Cursor* layer) {
    return layer != current_ && layer->key() == current_->key();
  });
}

}  // namespace coldbase::db
