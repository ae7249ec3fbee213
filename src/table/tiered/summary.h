// What a server keeps locally about a cold part, so that most statements need not ask the store.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "db/txn/table_writes.h"
#include "format/directory_block.h"
#include "table/layout/row_mapping.h"

namespace coldbase::table {

struct IndexSummary {
  std::string min_key;
  std::string max_key;
  // The key filter has this many leading parts of each entry's key. Zero if it has none.
  std::uint32_t filter_parts = 0;
  // A random sample of the keys, sorted and cut short, from which ranges are estimated.
  std::vector<std::string> sample;
  std::vector<std::uint64_t> rows_per_key;  // As db::EntriesPerKey.

  // `earlier` is how many keys have been added before. The sample is left unsorted.
  void AddKey(std::string_view key, std::uint64_t earlier);

  static auto Fields(auto& self) {
    return std::tie(self.min_key, self.max_key, self.filter_parts, self.sample, self.rows_per_key);
  }
};

struct ValueRange : format::ColumnRange {
  static auto Fields(auto& self) { return std::tie(self.min, self.max, self.has_null); }
};

// It covers every row that has been cold in one epoch. It only grows, so it holds for the
// generations that old snapshots see too. It is stored: see docs/format.md.
struct Summary {
  std::optional<db::TableDefinition>
      definition;          // Of the stored rows. Absent until the first move.
  std::uint64_t rows = 0;  // That have been added to it.
  std::vector<IndexSummary> indexes;
  std::vector<ValueRange> columns;  // Of the primary index.

  // The summary of no rows of that table.
  static Summary For(const RowMapping& mapping);

  void AddRow(db::IndexEntries row);
  // Both must have the same definition, or this one none.
  void Merge(const Summary& added);
  // The summary of the same rows after an instant ALTER. That of a new index has no keys yet.
  Summary Redefined(const db::TableDefinition& altered) const;

  // Whether the index may have a key with `low <= key < high`, where an empty `high` is no bound.
  bool Overlaps(std::uint32_t index, std::string_view low, std::string_view high) const {
    return rows > 0 && low <= indexes[index].max_key &&
           (high.empty() || high > indexes[index].min_key);
  }
  // Whether the index may have a key that begins with `prefix`.
  bool MayHavePrefix(std::uint32_t index, std::string_view prefix) const {
    return rows > 0 && prefix <= indexes[index].max_key &&
           prefix >= std::string_view(indexes[index].min_key).substr(0, prefix.size());
  }
  // Estimates which share of the rows have such a key. The bounds are as for Overlaps.
  double ShareInRange(std::uint32_t index, std::string_view low, std::string_view high) const;
  format::ZoneMap ToZoneMap() const;

  static auto Fields(auto& self) {
    return std::tie(self.definition, self.rows, self.indexes, self.columns);
  }
};

}  // namespace coldbase::table
