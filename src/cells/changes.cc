#include "cells/changes.h"

#include <algorithm>
#include <iterator>

#include "base/bytes.h"
#include "cells/object.h"

namespace coldbase::cells {
namespace {

std::size_t BitmapBytes(const Design& design) { return (design.slots.size() + 7) / 8; }

Status AddMembers(std::string& changes, const Design& design, std::size_t slot,
                  std::string_view before, std::string_view after) {
  CB_ASSIGN(const Members old, ReadObject(design, design.slots[slot], before));
  CB_ASSIGN(const Members members, ReadObject(design, design.slots[slot], after));
  Members differing;
  std::ranges::set_symmetric_difference(old, members, std::inserter(differing, differing.end()));
  const std::set<std::string> known = ChangedMembers(changes, design, slot);
  for (const auto& [qualifier, value] : differing) {
    if (known.contains(qualifier)) continue;
    AppendVarint(changes, slot);
    AppendSized(changes, qualifier);
  }
  return {};
}

}  // namespace

std::set<std::string> ChangedMembers(std::string_view changes, const Design& design,
                                     std::size_t slot) {
  std::set<std::string> qualifiers;
  for (ByteReader reader(changes.substr(std::min(BitmapBytes(design), changes.size())));
       !reader.rest().empty();) {
    const bool wanted = reader.Varint() == slot;
    const std::string_view qualifier = reader.Sized();
    if (wanted) qualifiers.emplace(qualifier);
  }
  return qualifiers;
}

Status AddChanges(std::string& changes, const Design& design, format::Row before, format::Row after,
                  bool rewrite) {
  changes.resize(std::max(changes.size(), BitmapBytes(design)));
  for (std::size_t slot = 0; slot < design.slots.size(); ++slot) {
    const Role role = design.slots[slot].role;
    const bool whole = before.empty() || (rewrite && role != Role::kTimestamp);
    if (!whole && before[slot] == after[slot]) continue;
    if (!whole && role == Role::kObject) {
      CB_TRY(AddMembers(changes, design, slot, before[slot].bytes, after[slot].bytes));
    } else {
      changes[slot / 8] = static_cast<char>(changes[slot / 8] | 1 << slot % 8);
    }
  }
  return {};
}

}  // namespace coldbase::cells
