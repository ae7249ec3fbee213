#include "db/journal/root.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>

#include "format/record.h"

namespace coldbase::db {

std::string SlotName(std::uint64_t slot) { return fmt::format("slot{:06}", slot); }

bool Root::Names(std::uint64_t part_id) const {
  return std::ranges::find(parts, part_id, &CheckpointPart::id) != parts.end();
}

std::string SlotTag::Encode(std::string_view slot_name) const {
  std::string payload;
  AppendFixed(payload, store_id, 8);
  AppendFixed(payload, number, 8);
  return format::Seal(format::Kind::kSlotTag, slot_name, payload);
}

Result<SlotTag> SlotTag::Decode(std::string_view slot_name, std::string_view sealed) {
  CB_ASSIGN(const std::string_view payload,
            format::Unseal(format::Kind::kSlotTag, slot_name, sealed));
  ByteReader reader(payload);
  const SlotTag tag{reader.Fixed(8), reader.Fixed(8)};
  if (!reader.Finished()) return Fail(ErrorCode::kCorrupt, "its tag has the wrong length");
  return tag;
}

std::string DescribeRoot(const store::Store& store) {
  return fmt::format("the journal's root row in {}", store.Describe());
}

Result<store::Slot> ReadRootSlot(store::Store& store, Deadline deadline) {
  CB_ASSIGN(auto slots, store.ReadSlots(std::array{std::string(kRootSlotName)}, deadline));
  std::optional<store::Slot>& slot = slots.front();
  if (slot) return std::move(*slot);
  return Fail(ErrorCode::kMissing, DescribeRoot(store) + " is missing; restore the store");
}

Status CheckRoot(const store::Store& store, const Root& root, std::string_view tag) {
  if (root.ring_slots >= 2 && tag == SlotTag{root.store_id, root.generation}.Encode(kRootSlotName))
    return {};
  return Fail(ErrorCode::kCorrupt, DescribeRoot(store) + " is damaged; restore the store");
}

Result<Root> ReadRoot(store::Store& store, Deadline deadline) {
  CB_ASSIGN(const store::Slot slot, ReadRootSlot(store, deadline));
  auto root = format::UnsealRecord<Root>(format::Kind::kRoot, kRootSlotName, slot.body);
  if (!root) return WithContext(DescribeRoot(store), root.error());
  CB_TRY(CheckRoot(store, *root, slot.tag));
  return root;
}

Result<Root> ReadOrCreateRoot(store::Store& store, const Root& first, Deadline deadline) {
  auto root = ReadRoot(store, deadline);
  if (!root.Is(ErrorCode::kMissing)) return root;
  // A store that has blocks or entries has lost its root, and is not new. A new journal would name
  // none of its blocks, so garbage collection would delete them all.
  CB_ASSIGN(const auto blocks, store.ListBlocks("", 1, deadline));
  CB_ASSIGN(const auto tags, store.ReadTags(std::array{SlotName(0), SlotName(1)}, deadline));
  if (blocks.empty() && tags[0].empty() && tags[1].empty()) {
    auto made = AdvanceRoot(store, first, deadline);
    if (!made) return Fail(AsDefiniteFailure(made.error()));
  }
  return ReadRoot(store, deadline);
}

Result<Root> ReplaceCreatorOf(store::Store& store, Root root, ServerId former, ServerId server,
                              Deadline deadline) {
  while (root.creator == former) {
    root.creator = server;
    ++root.generation;
    const auto claimed = AdvanceRoot(store, root, deadline);
    if (!claimed) return Fail(AsDefiniteFailure(claimed.error()));
    CB_ASSIGN(root, ReadRoot(store, deadline));
  }
  return root;
}

Result<bool> AdvanceRoot(store::Store& store, const Root& next, Deadline deadline) {
  const std::string expected =
      next.generation == 0 ? "" : SlotTag{next.store_id, next.generation - 1}.Encode(kRootSlotName);
  return store.SwapSlot(kRootSlotName, expected,
                        {SlotTag{next.store_id, next.generation}.Encode(kRootSlotName),
                         format::SealRecord(format::Kind::kRoot, kRootSlotName, next)},
                        deadline);
}

}  // namespace coldbase::db
