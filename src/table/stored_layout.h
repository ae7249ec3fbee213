#pragma once

#include <array>
#include <cstdint>
#include <tuple>
#include <vector>

#include "format/record.h"

namespace coldbase::table {

// What db::TableDefinition::layout holds: where the SQL columns are stored, and how.
struct StoredLayout {
  // For each SQL column, its column in the primary index. UINT32_MAX for a virtual column.
  std::vector<std::uint32_t> positions;
  // One for each column's encoding. Then two for each declared key part: one for its encoding, and
  // one that says which column it is.
  std::vector<std::uint64_t> fingerprints;
  // Columns of the primary index that older rows have, and that hold neither a field nor a sort
  // value, as after DROP COLUMN. They are never read, and are zero or empty in new rows.
  std::vector<std::uint32_t> unused_columns;

  static auto Fields(auto& self) {
    return std::tie(self.positions, self.fingerprints, self.unused_columns);
  }
  static auto Features(const auto& self) {
    return std::array{format::Feature{"unused-columns", !self.unused_columns.empty()}};
  }
  bool operator==(const StoredLayout&) const = default;
};

}  // namespace coldbase::table
