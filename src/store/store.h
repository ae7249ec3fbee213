// The storage interface: immutable blocks, and mutable slots that are updated by compare-and-swap.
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

// Blocks whose keys share their first kGroupKeyBytes bytes form a group. Reading or writing several
// adjacent blocks of a group costs little more than one block of their size. ListBlocks may give
// just those first bytes for a whole group, and DeleteBlocks may delete a key's whole group.
inline constexpr std::size_t kGroupKeyBytes = 18;

struct Block {
  std::string key;
  std::string bytes;
};

// The value of a slot. The tag and the body are always written and read together. The tag is a
// short, non-empty version stamp, and is the part that SwapSlot compares.
struct Slot {
  std::string tag;
  std::string body;

  bool operator==(const Slot&) const = default;
};

// The HBase client and namespace of a store, for the tables that are kept beside the store.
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

  // Creates the store if it does not exist. Call this before any other operation. It is idempotent,
  // and several servers may call it at once. If the store has lost its journal or its blocks and
  // still has the other, this returns kMissing and changes nothing.
  virtual Status Prepare(Deadline deadline) = 0;

  // Writes blocks. A key is only ever given one value, so a failed call may be repeated. After a
  // failure, any subset of the blocks may exist.
  virtual Status PutBlocks(std::span<const Block> blocks, Deadline deadline) = 0;
  // Returns one result for each key, in order.
  virtual Result<std::vector<std::optional<std::string>>> GetBlocks(
      std::span<const std::string> keys, Deadline deadline) = 0;
  // Returns the first `limit` keys from `start` on, in ascending order, without transferring the
  // values. Fewer than `limit` keys means that there are no more.
  virtual Result<std::vector<std::string>> ListBlocks(std::string_view start, std::size_t limit,
                                                      Deadline deadline) = 0;
  virtual Status DeleteBlocks(std::span<const std::string> keys, Deadline deadline) = 0;

  // Returns one result for each name, in order. Each slot is read atomically, but the set of slots
  // is not a snapshot.
  virtual Result<std::vector<std::optional<Slot>>> ReadSlots(std::span<const std::string> names,
                                                             Deadline deadline) = 0;
  // Like ReadSlots, but does not transfer the bodies. An absent slot has an empty tag.
  virtual Result<std::vector<std::string>> ReadTags(std::span<const std::string> names,
                                                    Deadline deadline) = 0;
  // Writes `slot` if the current tag equals `expected_tag`, and returns whether it did. An empty
  // `expected_tag` matches an absent slot. kUnknownOutcome means that the write may have been
  // applied, or may be applied later. After false or any other error, this call has written nothing
  // and never will.
  virtual Result<bool> SwapSlot(std::string_view name, std::string_view expected_tag,
                                const Slot& slot, Deadline deadline) = 0;
};

}  // namespace coldbase::store
