// Which of a row's cells a commit has to write, as the value of its kChanges column: a bit for each
// slot, and then single members of JSON columns. It is empty for a row of which HBase has nothing,
// so that a load writes no markers.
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

// The qualifiers that have changed in a kObject that has not changed as a whole.
std::set<std::string> ChangedMembers(std::string_view changes, const Design& design,
                                     std::size_t slot);

// Adds where two rows differ; `before` is empty if it is not known. With `rewrite`, it adds all
// cells.
Status AddChanges(std::string& changes, const Design& design, format::Row before, format::Row after,
                  bool rewrite);

}  // namespace coldbase::cells
