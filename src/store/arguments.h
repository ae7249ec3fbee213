// The checks that every store makes before it writes, so that all of them refuse the same things.
#pragma once

#include <span>
#include <string_view>

#include "base/result.h"
#include "store/store.h"

namespace coldbase::store {

Status CheckBlocks(std::span<const Block> blocks);
Status CheckSlot(std::string_view name, const Slot& slot);

}  // namespace coldbase::store
