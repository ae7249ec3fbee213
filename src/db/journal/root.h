// The root row: which store this is, and where its checkpoint is.
#pragma once

#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include "base/result.h"
#include "db/catalog/definition.h"
#include "db/run/block_address.h"
#include "store/store.h"

namespace coldbase::db {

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
  // An image of the catalog, and then batches of the entries that followed it. None at first.
  std::vector<CheckpointPart> parts;

  bool Names(std::uint64_t part_id) const;
  static auto Fields(auto& self) {
    return std::tie(self.store_id, self.generation, self.creator, self.ring_slots, self.covered,
                    self.parts);
  }
};

// What a slot's condition looks at: the number of an entry, or the generation of the root.
struct SlotTag {
  std::uint64_t store_id = 0;
  std::uint64_t number = 0;

  std::string Encode(std::string_view slot_name) const;
  static Result<SlotTag> Decode(std::string_view slot_name, std::string_view sealed);
};

std::string SlotName(std::uint64_t slot);

// kMissing if the store has none.
Result<Root> ReadRoot(store::Store& store, Deadline deadline);

// Reads the root, after writing `first` as the root if the store is brand new.
Result<Root> ReadOrCreateRoot(store::Store& store, const Root& first, Deadline deadline);

// The root, with `server` as its creator if that was `former`.
Result<Root> ReplaceCreatorOf(store::Store& store, Root root, ServerId former, ServerId server,
                              Deadline deadline);

// Writes `next` if the root is still of the generation before it, as Store::SwapSlot does.
Result<bool> AdvanceRoot(store::Store& store, const Root& next, Deadline deadline);

}  // namespace coldbase::db
