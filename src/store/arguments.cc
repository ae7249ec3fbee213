#include "store/arguments.h"

#include <fmt/core.h>

#include <cstddef>

namespace coldbase::store {
namespace {

constexpr std::size_t kMaxKeyBytes = 1024;

Status CheckShort(std::string_view what, std::string_view bytes) {
  if (!bytes.empty() && bytes.size() <= kMaxKeyBytes) return {};
  return Fail(ErrorCode::kInvalidArgument,
              fmt::format("a {} takes 1 to {} bytes, not {}", what, kMaxKeyBytes, bytes.size()));
}

Status CheckValue(std::string_view what, std::string_view bytes) {
  if (bytes.size() <= kMaxValueBytes) return {};
  return Fail(ErrorCode::kInvalidArgument, fmt::format("a {} takes at most {} bytes, not {}", what,
                                                       kMaxValueBytes, bytes.size()));
}

}  // namespace

Status CheckBlocks(std::span<const Block> blocks) {
  for (const Block& block : blocks) {
    CB_TRY(CheckShort("block's key", block.key));
    CB_TRY(CheckValue("block", block.bytes));
  }
  return {};
}

Status CheckSlot(std::string_view name, const Slot& slot) {
  CB_TRY(CheckShort("slot's name", name));
  CB_TRY(CheckShort("slot's tag", slot.tag));
  return CheckValue("slot's body", slot.body);
}

}  // namespace coldbase::store
