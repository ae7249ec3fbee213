// The design of a CELLS table says how its rows are laid out in HBase. It is stored, so read
// docs/format.md before changing it.
#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "base/deadline.h"
#include "base/thread_pool.h"
#include "hbase/data.h"
#include "store/store.h"

namespace coldbase::cells {

// HBase has no row without cells, so this empty cell keeps a row in existence when its columns are
// NULL. No mapping can name it, because '#' starts a format there.
inline constexpr std::string_view kMarkerQualifier = "#row";
// The family and the qualifier of the only cell of a secondary index's entry.
inline constexpr std::string_view kIndexFamily = "i";
inline constexpr std::string_view kIndexQualifier = "e";

// What one SQL row corresponds to in HBase.
enum class Shape : std::uint8_t {
  kNative,    // An HBase row, whose key is that of the primary index.
  kRows,      // An HBase row, by a mapping.
  kCells,     // One cell of a family.
  kVersions,  // One version of such a cell.
};

// What a column of the primary index holds. The value of an SQL column is the bytes that HBase has.
enum class Role : std::uint8_t {
  kSortValue,  // A part of a native key.
  kCell,
  kObject,     // The cells with a prefix, as JSON.
  kKeyPart,    // A part of a mapped row key.
  kTimestamp,  // HBase's timestamp, in decimal digits.
  kQualifier,
  kValue,    // The value of the cell, where each SQL row is one cell.
  kRowKey,   // The key parts, joined.
  kVersion,  // The timestamp, as an integer.
  // The cell with kMarkerQualifier.
  kMarker,
  kChanges,  // See changes.h.
};

// One column of the primary index, and its place in HBase.
struct Slot {
  Role role = Role::kSortValue;
  std::string column;  // The SQL column's name, if it is one.
  std::string family;
  std::string qualifier;  // For kObject and kValue, the prefix.
  bool binary = false;
  bool binary_names = false;  // Whether a kObject's qualifiers are binary.
  std::uint32_t width = 0;    // The size of a key part, or zero if it varies.

  static auto Fields(auto& self) {
    return std::tie(self.role, self.column, self.family, self.qualifier, self.binary,
                    self.binary_names, self.width);
  }
  bool operator==(const Slot&) const = default;
};

// An attribute of every family, as HBase spells it.
struct Setting {
  std::string name;
  std::string value;

  static auto Fields(auto& self) { return std::tie(self.name, self.value); }
  bool operator==(const Setting&) const = default;
};

struct Design {
  std::string space;
  std::string name;
  bool named = false;  // The user chose the name, with HBASE_TABLE.
  bool external = false;
  Shape shape = Shape::kNative;
  std::vector<Slot> slots;   // One for each column of the primary index.
  std::uint32_t anchor = 0;  // The slot whose cell every native row has.
  std::string separator;
  bool hide_prefix = false;
  std::uint32_t salt_buckets = 0;
  std::vector<Setting> settings;
  std::uint64_t lifetime_s = 0;  // Zero if rows do not expire.
  std::string split_source;      // The option that gave the splits, and its value.
  std::vector<std::string> splits;

  static auto Fields(auto& self) {
    return std::tie(self.space, self.name, self.named, self.external, self.shape, self.slots,
                    self.anchor, self.separator, self.hide_prefix, self.salt_buckets, self.settings,
                    self.lifetime_s, self.split_source, self.splits);
  }
  bool operator==(const Design&) const = default;

  // A mapped table has a MAPPING that names its row key and cells. In a native table, Coldbase
  // encodes the row keys and names each cell after its column.
  bool mapped() const { return shape != Shape::kNative; }
  bool row_per_cell() const { return shape == Shape::kCells || shape == Shape::kVersions; }
  bool IsInKey(Role role) const {
    return role == Role::kKeyPart || role == Role::kQualifier ||
           (role == Role::kTimestamp && row_per_cell());
  }
  bool Outlives(const Design& other) const {
    return other.lifetime_s != 0 && (lifetime_s == 0 || lifetime_s > other.lifetime_s);
  }
  hbase::TableName table() const { return {space, name}; }

  // Returns the first slot with this role, or the number of slots if there is none.
  std::uint32_t Find(Role role) const {
    std::uint32_t slot = 0;
    while (slot < slots.size() && slots[slot].role != role) ++slot;
    return slot;
  }

  // The prefix that HBase's qualifiers have and the kQualifier column's values lack. Requires
  // row_per_cell().
  std::string_view HiddenPrefix() const {
    if (!hide_prefix) return {};
    return slots[Find(Role::kValue)].qualifier;
  }

  std::set<std::string> Families() const {
    std::set<std::string> families;
    for (const Slot& slot : slots) {
      if (!slot.family.empty()) families.insert(slot.family);
    }
    return families;
  }
};

inline hbase::TableName IndexTableOf(const hbase::TableName& table) {
  return {table.space, table.name + ".index"};
}

// A cluster, and the time that each request to it may take.
struct Link : store::Cluster {
  std::function<Deadline()> new_deadline;
  ThreadPool* pool = nullptr;  // Sends batches in the background. May be null.
};

}  // namespace coldbase::cells
