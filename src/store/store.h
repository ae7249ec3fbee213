// All that Coldbase needs from a disk: immutable blocks, and slots with a conditional write.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/deadline.h"
#include "base/result.h"
#include "hbase/client.h"

namespace coldbase::store {

// The largest block or slot body that a store accepts.
inline constexpr std::size_t kMaxValueBytes = std::size_t{8} << 20;

struct Block {
  std::string key;
  std::string bytes;
};

// A tag and a body, always written and read together. Conditions look at the tag, which is short
// and never empty.
struct Slot {
  std::string tag;
  std::string body;

  bool operator==(const Slot&) const = default;
};

// Where a store is in HBase, for tables that are kept beside it.
struct Cluster {
  hbase::Client& client;
  std::string space;
  hbase::Durability durability;
};

// The attribute that marks an HBase table as one of a store's two. Its value is their version.
inline constexpr std::string_view kOwnerAttribute = "coldbase.store";

// Thread-safe. Every call may use the network and returns by its deadline. A write that returns
// success is synced. Reads see every write that has returned. An absent key is nullopt, never an
// error; a store that cannot be reached is kUnreachable, never absence.
class Store {
 public:
  virtual ~Store() = default;

  // Where the store is, for messages. Holds no secret.
  virtual std::string Describe() const = 0;
  // Null if the store is not in HBase.
  virtual const Cluster* cluster() const { return nullptr; }

  // Makes whatever the store lacks, and is harmless to repeat or to race. Comes before other calls.
  // A store that has blocks and has lost its journal, or the reverse, is kMissing and is left
  // alone.
  virtual Status Prepare(Deadline deadline) = 0;

  // A key is only ever given one value, so a failed call may be repeated. After a failure, any of
  // the blocks may exist.
  virtual Status PutBlocks(std::span<const Block> blocks, Deadline deadline) = 0;
  // One answer for each key, in order.
  virtual Result<std::vector<std::optional<std::string>>> GetBlocks(
      std::span<const std::string> keys, Deadline deadline) = 0;
  // The first `limit` keys from `start` on, ascending, without reading the values across the
  // network. Fewer than `limit` means that there are no more.
  virtual Result<std::vector<std::string>> ListBlocks(std::string_view start, std::size_t limit,
                                                      Deadline deadline) = 0;
  virtual Status DeleteBlocks(std::span<const std::string> keys, Deadline deadline) = 0;

  // One answer for each name, in order. Each slot is read atomically; the set is not.
  virtual Result<std::vector<std::optional<Slot>>> ReadSlots(std::span<const std::string> names,
                                                             Deadline deadline) = 0;
  // As ReadSlots, without moving the bodies. An absent slot has an empty tag.
  virtual Result<std::vector<std::string>> ReadTags(std::span<const std::string> names,
                                                    Deadline deadline) = 0;
  // Writes `slot` if the current tag is `expected_tag` (empty: if the slot is absent), and says
  // whether it did. kUnknownOutcome if the write may have landed or may still land; after false or
  // any other error, this call has written nothing and never will.
  virtual Result<bool> SwapSlot(std::string_view name, std::string_view expected_tag,
                                const Slot& slot, Deadline deadline) = 0;
};

}  // namespace coldbase::store
