// The value of a row's kChanges column says which of its cells a commit has to write. It has one
// bit for each slot, followed by the changed members of JSON columns. It is empty for a row that is
// new to HBase, so that a load writes no delete markers.
#pragma once

#include <set>
#include <string>
#include <string_view>

#include "base/result.h"
#include "cells/design.h"
#include "format/schema.h"

namespace coldbase::cells {

inline bool HasChanged(std::string_view changes, std::size_t slot) {
  return slot / 8 < changes.size() && (changes[slot / 8] >> slot % 8 & 1) != 0;
}

// Returns the changed qualifiers of a kObject slot that has not changed as a whole.
std::set<std::string> ChangedMembers(std::string_view changes, const Design& design,
                                     std::size_t slot);

// Adds the differences between two rows to `changes`. `before` is empty if the old row is not
// known. With `rewrite`, every cell counts as changed.
Status AddChanges(std::string& changes, const Design& design, format::Row before, format::Row after,
                  bool rewrite);

}  // namespace coldbase::cells
