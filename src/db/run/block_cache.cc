#include "db/run/block_cache.h"

#include <algorithm>
#include <utility>

namespace coldbase::db {
namespace {

constexpr std::size_t kItemOverheadBytes = 256;
// An unused block stays cached this many times as long as its decoded pages. Fetching a block costs
// about that many times as much as decoding a page.
constexpr std::uint64_t kStoredLifetimes = 32;

std::size_t MemoryBytes(const Node& node) {
  if (node.data) return kItemOverheadBytes + node.data->StoredBytes() + node.data->DecodedBytes();
  std::size_t bytes = kItemOverheadBytes;
  for (const format::DirectoryEntry& entry : *node.directory) {
    bytes += sizeof entry.place + entry.zone_map.MemoryBytes();
  }
  return bytes;
}

}  // namespace

bool Node::Has(std::span<const std::uint32_t> columns) const {
  if (!data) return directory != nullptr;
  return std::ranges::all_of(columns, [&](std::uint32_t column) {
    return column >= data->columns() || data->Has(column);
  });
}

Node BlockCache::Find(const BlockAddress& address, std::span<const std::uint32_t> columns) {
  Node node;
  {
    const std::scoped_lock lock(mutex_);
    if (const auto found = items_.find(address); found != items_.end()) {
      Touch(found->second);
      node = found->second.node;
    }
  }
  ++(node.Has(columns) ? hits_ : misses_);
  return node;
}

Node BlockCache::Peek(const BlockAddress& address) {
  const std::scoped_lock lock(mutex_);
  const auto found = items_.find(address);
  return found == items_.end() ? Node() : found->second.node;
}

void BlockCache::Insert(const BlockAddress& address, const Node& node, Priority priority) {
  Garbage garbage;
  Order link{nullptr};  // Allocated first, so that an exception leaves no item outside the order.
  const std::scoped_lock lock(mutex_);
  const auto [place, added] = items_.try_emplace(address, Item{address, node});
  Item& item = place->second;
  if (added) {
    link.front() = &item;
    item.in_all = link.begin();
    all_.splice(all_.end(), link);
  } else {
    garbage.push_back(item.node);
    item.node = node;
  }
  if (priority == Priority::kNormal) Touch(item);
  Recount(item);
  EvictToLimit(garbage);
}

void BlockCache::UpdateSize(const BlockAddress& address, const format::DataBlock& block) {
  Garbage garbage;
  const std::scoped_lock lock(mutex_);
  const auto found = items_.find(address);
  if (found == items_.end() || found->second.node.data.get() != &block) return;
  Recount(found->second);
  EvictToLimit(garbage);
}

void BlockCache::Shrink() {
  Garbage garbage;
  const std::scoped_lock lock(mutex_);
  EvictToLimit(garbage);
}

void BlockCache::EvictRun(std::uint64_t run) {
  Garbage garbage;
  const std::scoped_lock lock(mutex_);
  for (auto next = all_.begin(); next != all_.end();) {
    Item& item = **next++;
    if (item.address.owner == run) Evict(item, garbage);
  }
}

void BlockCache::Touch(Item& item) {
  item.used_at = ++clock_;
  all_.splice(all_.begin(), all_, item.in_all);
  if (item.in_decoded) decoded_.splice(decoded_.begin(), decoded_, *item.in_decoded);
}

void BlockCache::Recount(Item& item) {
  if (!item.in_decoded && item.node.data && item.node.data->DecodedBytes() > 0)
    item.in_decoded = decoded_.insert(item.used_at == 0 ? decoded_.end() : decoded_.begin(), &item);
  const std::size_t bytes = MemoryBytes(item.node);
  bytes_ += bytes - std::exchange(item.bytes, bytes);
}

// Cursors may be reading the decoded pages, so the block is replaced and not changed.
void BlockCache::DropDecodedPages(Item& item, Garbage& garbage) {
  garbage.push_back(item.node);
  item.node.data = item.node.data->WithoutDecodedPages();
  if (const auto place = std::exchange(item.in_decoded, std::nullopt)) decoded_.erase(*place);
  Recount(item);
}

void BlockCache::Evict(Item& item, Garbage& garbage) {
  garbage.push_back(item.node);
  bytes_ -= item.bytes;
  all_.erase(item.in_all);
  if (item.in_decoded) decoded_.erase(*item.in_decoded);
  items_.erase(BlockAddress(item.address));
}

void BlockCache::EvictToLimit(Garbage& garbage) {
  const auto age = [&](const Item* item) { return clock_ - item->used_at; };
  while (bytes_ > limit_bytes_) {
    Item* const oldest = all_.back();
    Item* const decoded = decoded_.empty() ? nullptr : decoded_.back();
    // The block that was used last is probably being read, so it would only be decoded again.
    if (decoded != nullptr && age(decoded) > 0 &&
        (decoded->used_at == 0 || oldest->used_at == 0 ||
         age(oldest) <= kStoredLifetimes * age(decoded))) {
      DropDecodedPages(*decoded, garbage);
    } else {
      Evict(*oldest, garbage);
    }
  }
}

}  // namespace coldbase::db
