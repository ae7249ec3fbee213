#include "db/run/block_cache.h"

namespace coldbase::db {
namespace {

constexpr std::size_t kItemOverheadBytes = 192;

std::size_t MemoryBytes(const Node& node) {
  if (node.data) return kItemOverheadBytes + node.data->MemoryBytes();
  std::size_t bytes = kItemOverheadBytes;
  for (const format::DirectoryEntry& entry : *node.directory) {
    bytes += sizeof entry.place + entry.zone_map.MemoryBytes();
  }
  return bytes;
}

}  // namespace

Node BlockCache::Find(const BlockAddress& address) {
  const std::scoped_lock lock(mutex_);
  const auto found = by_address_.find(address);
  if (found == by_address_.end()) {
    ++misses_;
    return {};
  }
  ++hits_;
  lru_.splice(lru_.begin(), lru_, found->second);
  return found->second->node;
}

Node BlockCache::Peek(const BlockAddress& address) {
  const std::scoped_lock lock(mutex_);
  const auto found = by_address_.find(address);
  return found == by_address_.end() ? Node() : found->second->node;
}

void BlockCache::Insert(const BlockAddress& address, const Node& node) {
  std::list<Item> evicted;  // Freed after the lock is released.
  std::list<Item> item{{address, node, MemoryBytes(node)}};
  const std::scoped_lock lock(mutex_);
  const auto [place, added] = by_address_.try_emplace(address, item.begin());
  if (!added) {
    bytes_ -= place->second->bytes;
    evicted.splice(evicted.end(), lru_, place->second);
    place->second = item.begin();
  }
  bytes_ += item.front().bytes;
  lru_.splice(lru_.begin(), item);
  EvictInto(evicted);
}

void BlockCache::Shrink() {
  std::list<Item> evicted;
  const std::scoped_lock lock(mutex_);
  EvictInto(evicted);
}

void BlockCache::EvictInto(std::list<Item>& evicted) {
  while (bytes_ > limit_bytes_) {
    bytes_ -= lru_.back().bytes;
    by_address_.erase(lru_.back().address);
    evicted.splice(evicted.end(), lru_, std::prev(lru_.end()));
  }
}

void BlockCache::EvictRun(std::uint64_t run) {
  std::list<Item> evicted;
  const std::scoped_lock lock(mutex_);
  std::erase_if(by_address_, [&](const auto& entry) {
    if (entry.first.owner != run) return false;
    bytes_ -= entry.second->bytes;
    evicted.splice(evicted.end(), lru_, entry.second);
    return true;
  });
}

}  // namespace coldbase::db
