// How a table lies in HBase. It is stored: see docs/format.md before changing it.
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

// An empty cell that keeps a row in being. No mapping can spell it.
inline constexpr std::string_view kMarkerQualifier = "#row";
// An index entry's one cell.
inline constexpr std::string_view kIndexFamily = "i";
inline constexpr std::string_view kIndexQualifier = "e";

// What an SQL row is.
enum class Shape : std::uint8_t {
  kNative,    // An HBase row, whose key is that of the primary index.
  kRows,      // An HBase row, by a mapping.
  kCells,     // One cell of a family.
  kVersions,  // One version of such a cell.
};

// What a column of the primary index is. The values of SQL columns are the bytes that HBase has.
enum class Role : std::uint8_t {
  kSortValue,  // A part of a native key.
  kCell,
  kObject,     // The cells with a prefix, as JSON.
  kKeyPart,    // Of a mapped row key.
  kTimestamp,  // In decimal digits.
  kQualifier,
  kValue,    // Of the cell that the row is.
  kRowKey,   // The key parts, joined.
  kVersion,  // The timestamp, as an integer.
  kMarker,
  kChanges,  // See changes.h.
};

struct Slot {
  Role role = Role::kSortValue;
  std::string column;  // The SQL column's name, if it is one.
  std::string family;
  std::string qualifier;  // For kObject and kValue, the prefix.
  bool binary = false;
  bool binary_names = false;  // Of a kObject.
  std::uint32_t width = 0;    // Of a key part, if it is fixed.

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
  bool named = false;  // By the user.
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

  // The first slot with this role, or the number of slots.
  std::uint32_t Find(Role role) const {
    std::uint32_t slot = 0;
    while (slot < slots.size() && slots[slot].role != role) ++slot;
    return slot;
  }

  // What HBase's qualifiers have in front of the kQualifier column's values. Needs row_per_cell().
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
