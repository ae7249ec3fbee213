#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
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
  // Whether these columns can be read without the store.
  bool Has(std::span<const std::uint32_t> columns) const;
};

// An LRU cache of parsed blocks, with a limit in bytes. Blocks never change, so nothing is ever
// invalidated. Thread-safe.
//
// Decoded pages take several times the memory of the stored bytes, and decoding is far cheaper than
// fetching. So a block that is no longer used first loses its decoded pages, and is evicted only
// much later.
class BlockCache {
 public:
  enum class Priority : std::uint8_t {
    kNormal,
    kLow,  // The block is evicted before any other block, unless it is found again first.
  };

  explicit BlockCache(const std::atomic<std::uint64_t>& limit_bytes) : limit_bytes_(limit_bytes) {}

  // Returns a cached block even if it lacks some of the columns, but counts that as a miss.
  Node Find(const BlockAddress& address, std::span<const std::uint32_t> columns);
  // Like Find, but changes neither the counters nor the LRU order.
  Node Peek(const BlockAddress& address);
  // Replaces the block if it is already cached.
  void Insert(const BlockAddress& address, const Node& node, Priority priority = Priority::kNormal);
  // Counts what a block has gained since it was inserted, if it is still cached.
  void UpdateSize(const BlockAddress& address, const format::DataBlock& block);
  // Evicts blocks after the limit has been lowered.
  void Shrink();
  // Evicts all blocks of a run, which is worthwhile once the run has been replaced.
  void EvictRun(std::uint64_t run);

  std::uint64_t limit_bytes() const { return limit_bytes_; }
  std::uint64_t bytes() const { return bytes_; }
  std::uint64_t hits() const { return hits_; }
  std::uint64_t misses() const { return misses_; }

 private:
  struct Item;
  using Order = std::list<Item*>;  // The most recently used first.
  struct Item {
    BlockAddress address;
    Node node;
    std::size_t bytes = 0;
    std::uint64_t used_at = 0;  // By `clock_`. Zero while the priority is low.
    Order::iterator in_all;
    std::optional<Order::iterator> in_decoded;
  };
  struct Hash {
    std::size_t operator()(const BlockAddress& address) const {
      return address.owner + address.number;
    }
  };
  // Freeing a block takes time, so the callers do it after they have released the lock.
  using Garbage = std::vector<Node>;

  void Touch(Item& item);
  void Recount(Item& item);
  void DropDecodedPages(Item& item, Garbage& garbage);
  void Evict(Item& item, Garbage& garbage);
  void EvictToLimit(Garbage& garbage);

  const std::atomic<std::uint64_t>& limit_bytes_;
  std::mutex mutex_;
  std::unordered_map<BlockAddress, Item, Hash> items_;
  Order all_;
  Order decoded_;            // The items that have decoded pages.
  std::uint64_t clock_ = 0;  // Counts uses.
  std::atomic<std::uint64_t> bytes_ = 0;
  std::atomic<std::uint64_t> hits_ = 0;
  std::atomic<std::uint64_t> misses_ = 0;
};

}  // namespace coldbase::db
