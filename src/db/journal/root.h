// The root row, which says which store this is and where its checkpoint is. It changes only by a
// conditional write that raises its generation by one.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "base/result.h"
#include "db/catalog/definition.h"
#include "db/run/block_address.h"
#include "store/store.h"

namespace coldbase::db {

inline constexpr std::string_view kRootSlotName = "root";

struct CheckpointPart {
  std::uint64_t id = 0;
  std::uint64_t generation = 0;  // Of the root that its writer meant to replace.
  std::uint64_t bytes = 0;

  BlockExtent extent() const { return {{id, BlockSpace::kCheckpoint, generation}, bytes}; }
  static auto Fields(auto& self) { return std::tie(self.id, self.generation, self.bytes); }
};

struct Root {
  std::uint64_t store_id = 0;
  std::uint64_t generation = 0;
  ServerId creator = 0;  // Zero until a server has used the store.
  std::uint64_t ring_slots = 0;
  std::uint64_t covered = 0;  // The checkpoint is the state after this entry.
  // An image of the catalog, and then batches of the entries that followed the image. A new store
  // has no parts.
  std::vector<CheckpointPart> parts;

  bool Names(std::uint64_t part_id) const;
  static auto Fields(auto& self) {
    return std::tie(self.store_id, self.generation, self.creator, self.ring_slots, self.covered,
                    self.parts);
  }
};

// The value that a conditional write compares. Its number is that of a journal entry, or the
// generation of the root.
struct SlotTag {
  std::uint64_t store_id = 0;
  std::uint64_t number = 0;

  std::string Encode(std::string_view slot_name) const;
  static Result<SlotTag> Decode(std::string_view slot_name, std::string_view sealed);
};

std::string SlotName(std::uint64_t slot);

// kMissing if the store has no root.
Result<Root> ReadRoot(store::Store& store, Deadline deadline);

// The steps of ReadRoot before and after decoding, which a reader of an older format shares.
Result<store::Slot> ReadRootSlot(store::Store& store, Deadline deadline);
Status CheckRoot(const store::Store& store, const Root& root, std::string_view tag);
// Names the root row in a message.
std::string DescribeRoot(const store::Store& store);

// Reads the root, after writing `first` as the root if the store is brand new.
Result<Root> ReadOrCreateRoot(store::Store& store, const Root& first, Deadline deadline);

// Makes `server` the creator if `former` still is, and returns the root as it is afterwards.
Result<Root> ReplaceCreatorOf(store::Store& store, Root root, ServerId former, ServerId server,
                              Deadline deadline);

// Writes `next` if the stored root is still of the generation before it. The result is that of
// Store::SwapSlot.
Result<bool> AdvanceRoot(store::Store& store, const Root& next, Deadline deadline);

}  // namespace coldbase::db
