// A directory block: an inner node of a run's tree.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace coldbase::format {

// The extent of one integer column, deletions left out. `min > max` when no row has a value.
struct ColumnRange {
  std::uint64_t min = UINT64_MAX;
  std::uint64_t max = 0;
  bool has_null = false;

  bool operator==(const ColumnRange&) const = default;
};

// What is known of the entries under a block without reading it.
struct ZoneMap {
  std::string first_key;
  std::string last_key;
  std::uint64_t entries = 0;  // Deletions included.
  std::uint64_t tombstones = 0;
  std::vector<ColumnRange> ranges;  // By column. Byte columns have only `has_null`.

  // Takes in a summary of later keys. An empty summary becomes `later`.
  void Extend(const ZoneMap& later);
  // Mostly `ranges` in a wide table, so limit a directory by the sum of this, not only by count.
  std::size_t MemoryBytes() const;
  bool operator==(const ZoneMap&) const = default;
};

// Where in its run a block is.
struct BlockPlace {
  std::uint64_t ordinal = 0;
  std::uint64_t bytes = 0;  // As stored, envelope included.

  bool operator==(const BlockPlace&) const = default;
};

struct DirectoryEntry {
  BlockPlace place;
  ZoneMap zone_map;

  bool operator==(const DirectoryEntry&) const = default;
};

// The payload for at least one entry, in key order.
std::string EncodeDirectory(std::span<const DirectoryEntry> entries);
// Never empty.
Result<std::vector<DirectoryEntry>> DecodeDirectory(std::string_view payload);

}  // namespace coldbase::format
