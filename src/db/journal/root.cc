#include "db/journal/root.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>

#include "format/record.h"

namespace coldbase::db {
namespace {

constexpr std::string_view kRootName = "root";

}  // namespace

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

Result<Root> ReadRoot(store::Store& store, Deadline deadline) {
  CB_ASSIGN(const auto slots, store.ReadSlots(std::array{std::string(kRootName)}, deadline));
  const std::optional<store::Slot>& slot = slots.front();
  const std::string what = fmt::format("the journal's root row in {}", store.Describe());
  if (!slot) return Fail(ErrorCode::kMissing, what + " is missing; restore the store");
  auto root = format::UnsealRecord<Root>(format::Kind::kRoot, kRootName, slot->body);
  if (!root) return Within(what, root.error());
  if (root->ring_slots < 2 ||
      slot->tag != SlotTag{root->store_id, root->generation}.Encode(kRootName)) {
    return Fail(ErrorCode::kCorrupt, what + " is damaged; restore the store");
  }
  return root;
}

Result<Root> ReadOrCreateRoot(store::Store& store, const Root& first, Deadline deadline) {
  auto root = ReadRoot(store, deadline);
  if (!root.Is(ErrorCode::kMissing)) return root;
  // A new journal would name none of the blocks, and they would all be reclaimed.
  CB_ASSIGN(const auto blocks, store.ListBlocks("", 1, deadline));
  CB_ASSIGN(const auto tags, store.ReadTags(std::array{SlotName(0), SlotName(1)}, deadline));
  if (blocks.empty() && tags[0].empty() && tags[1].empty()) {
    auto made = AdvanceRoot(store, first, deadline);
    if (!made) return Fail(WithoutDoubt(made.error()));
  }
  return ReadRoot(store, deadline);
}

Result<Root> ReplaceCreatorOf(store::Store& store, Root root, ServerId former, ServerId server,
                              Deadline deadline) {
  while (root.creator == former) {
    root.creator = server;
    ++root.generation;
    const auto claimed = AdvanceRoot(store, root, deadline);
    if (!claimed) return Fail(WithoutDoubt(claimed.error()));
    CB_ASSIGN(root, ReadRoot(store, deadline));
  }
  return root;
}

Result<bool> AdvanceRoot(store::Store& store, const Root& next, Deadline deadline) {
  const std::string expected =
      next.generation == 0 ? "" : SlotTag{next.store_id, next.generation - 1}.Encode(kRootName);
  return store.SwapSlot(kRootName, expected,
                        {SlotTag{next.store_id, next.generation}.Encode(kRootName),
                         format::SealRecord(format::Kind::kRoot, kRootName, next)},
                        deadline);
}

}  // namespace coldbase::db
