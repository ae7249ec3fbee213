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

// The minimum and maximum of one integer column, ignoring tombstones. `min > max` when no row has a
// value.
struct ColumnRange {
  std::uint64_t min = UINT64_MAX;
  std::uint64_t max = 0;
  bool has_null = false;

  bool operator==(const ColumnRange&) const = default;
};

// Describes the entries under a block, so that a reader can skip the block without fetching it.
struct ZoneMap {
  std::string first_key;
  std::string last_key;
  std::uint64_t entries = 0;  // Includes tombstones.
  std::uint64_t tombstones = 0;
  std::vector<ColumnRange> ranges;  // By column. Byte columns have only `has_null`.

  // Merges in the zone map of keys that follow these keys. An empty zone map becomes `later`.
  void Extend(const ZoneMap& later);
  // In a wide table `ranges` makes a zone map large. So limit a directory block by the sum of this
  // value, as well as by its number of entries.
  std::size_t MemoryBytes() const;
  bool operator==(const ZoneMap&) const = default;
};

// The position of a block within its run, and its size.
struct BlockHandle {
  std::uint64_t ordinal = 0;
  std::uint64_t bytes = 0;  // As stored, with its envelope and its separate columns.

  bool operator==(const BlockHandle&) const = default;
};

struct DirectoryEntry {
  BlockHandle place;
  ZoneMap zone_map;

  bool operator==(const DirectoryEntry&) const = default;
};

// Returns the payload of a directory block. `entries` must be in key order, and not empty.
std::string EncodeDirectory(std::span<const DirectoryEntry> entries);
// The result is never empty.
Result<std::vector<DirectoryEntry>> DecodeDirectory(std::string_view payload);

}  // namespace coldbase::format
