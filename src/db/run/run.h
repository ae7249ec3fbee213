#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

namespace coldbase::db {

using RunId = std::uint64_t;

// An immutable, sorted, non-empty set of one index's entries: a tree of blocks.
struct Run {
  RunId id = 0;
  std::uint64_t root_ordinal = 0;
  std::uint64_t root_bytes = 0;
  std::uint32_t height = 0;  // Levels of directory blocks. At 0 the root is a data block.
  std::uint64_t entries = 0;
  std::uint64_t tombstones = 0;
  std::uint64_t stored_bytes = 0;
  std::string first_key;
  std::string last_key;
  std::vector<std::uint64_t> distinct;  // [i]: how many values the first i + 1 key parts take.

  // Not stored. Keeps the id reserved while the run is unpublished.
  std::shared_ptr<const void> lease;

  static auto Fields(auto& self) {
    return std::tie(self.id, self.root_ordinal, self.root_bytes, self.height, self.entries,
                    self.tombstones, self.stored_bytes, self.first_key, self.last_key,
                    self.distinct);
  }
};

// Permits writing blocks under `id` for as long as a copy of `lease` exists.
struct ReservedId {
  RunId id = 0;
  std::shared_ptr<const void> lease;
};

}  // namespace coldbase::db
