#pragma once

#include <cstdint>
#include <tuple>
#include <vector>

namespace coldbase::table {

// What db::TableDefinition::layout holds: where the SQL columns are stored, and how.
struct StoredLayout {
  // For each SQL column, its column in the primary index. UINT32_MAX for a virtual column.
  std::vector<std::uint32_t> positions;
  // One for each column's encoding. Then two for each declared key part: one for its encoding, and
  // one that says which column it is.
  std::vector<std::uint64_t> fingerprints;

  static auto Fields(auto& self) { return std::tie(self.positions, self.fingerprints); }
  bool operator==(const StoredLayout&) const = default;
};

}  // namespace coldbase::table
