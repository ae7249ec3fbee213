#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "db/run/block_address.h"
#include "format/data_block.h"
#include "format/directory_block.h"

namespace coldbase::db {

using Directory = std::vector<format::DirectoryEntry>;

// A parsed block of a run. One member is set, or neither if the block was not found.
struct Node {
  std::shared_ptr<const format::DataBlock> data;
  std::shared_ptr<const Directory> directory;

  explicit operator bool() const { return data || directory; }
};

// An LRU cache of parsed blocks, with a limit in bytes. Blocks never change, so nothing is ever
// invalidated. Thread-safe.
class BlockCache {
 public:
  explicit BlockCache(const std::atomic<std::uint64_t>& limit_bytes) : limit_bytes_(limit_bytes) {}

  Node Find(const BlockAddress& address);
  // Like Find, but changes neither the counters nor the LRU order.
  Node Peek(const BlockAddress& address);
  // Inserts the block. If it is already cached, updates its size, which grows as columns are
  // decoded.
  void Insert(const BlockAddress& address, const Node& node);
  // Evicts blocks after the limit has been lowered.
  void Shrink();
  // Evicts all blocks of a run, which is worthwhile once the run has been replaced.
  void EvictRun(std::uint64_t run);

  std::uint64_t bytes() const { return bytes_; }
  std::uint64_t hits() const { return hits_; }
  std::uint64_t misses() const { return misses_; }

 private:
  struct Item {
    BlockAddress address;
    Node node;
    std::size_t bytes = 0;
  };
  struct Hash {
    std::size_t operator()(const BlockAddress& address) const {
      return address.owner + address.number;
    }
  };

  void EvictInto(std::list<Item>& evicted);

  const std::atomic<std::uint64_t>& limit_bytes_;
  std::mutex mutex_;
  std::list<Item> lru_;  // The newest first.
  std::unordered_map<BlockAddress, std::list<Item>::iterator, Hash> by_address_;
  std::atomic<std::uint64_t> bytes_ = 0;
  std::atomic<std::uint64_t> hits_ = 0;
  std::atomic<std::uint64_t> misses_ = 0;
};

}  // namespace coldbase::db
