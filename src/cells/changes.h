// Which of a row's cells a commit has to write, as the value of its kChanges column: a bit for each
// slot. It is empty for a row of which HBase has nothing, so that a load writes no markers.
#pragma once

#include <string>
#include <string_view>

#include "cells/design.h"
#include "format/schema.h"

namespace coldbase::cells {

inline bool HasChanged(std::string_view changes, std::size_t slot) {
  return slot / 8 < changes.size() && (changes[slot / 8] >> slot % 8 & 1) != 0;
}

// Adds the slots in which two rows differ. With `rewrite`, it adds all that hold cells.
inline void AddChanges(std::string& changes, const Design& design, format::Row before,
                       format::Row after, bool rewrite) {
  changes.resize((design.slots.size() + 7) / 8);
  for (std::size_t slot = 0; slot < design.slots.size(); ++slot) {
    const bool differs = before.empty() || before[slot] != after[slot];
    if (differs || (rewrite && design.slots[slot].role != Role::kTimestamp)) {
      changes[slot / 8] = static_cast<char>(changes[slot / 8] | 1 << slot % 8);
    }
  }
}

}  // namespace coldbase::cells
