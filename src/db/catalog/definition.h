#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "cells/design.h"
#include "format/key.h"
#include "format/schema.h"

namespace coldbase::db {

using TableId = std::uint64_t;
using ServerId = std::uint64_t;   // One data directory, across restarts.
using SessionId = std::uint64_t;  // One run of a server.

struct IndexDefinition {
  format::Schema schema;
  // How many leading key parts are unique, unless one of them is null. Zero if none are.
  std::uint32_t unique_parts = 0;
  // For each part of the primary key, the column of this index that holds it.
  std::vector<std::uint32_t> primary_columns;
  // Stays the same when the table is redefined. Zero if the table's indexes are never rearranged.
  std::uint32_t id = 0;

  static auto Fields(auto& self) {
    return std::tie(self.schema, self.unique_parts, self.primary_columns, self.id);
  }
  bool operator==(const IndexDefinition&) const = default;

  // Appends the part of the entry's key that must be unique. False if it has none.
  bool AppendUniqueKey(std::string& out, format::Row entry) const {
    for (std::size_t part = 0; part < unique_parts; ++part) {
      if (entry[schema.key[part].column].null) return false;
    }
    format::AppendKey(out, schema, entry, unique_parts);
    return unique_parts > 0;
  }
};

struct TableDefinition {
  // The first is the primary index, whose entries are the rows. Every other key includes its key.
  std::vector<IndexDefinition> indexes;
  // The engine's own account of the table. Kept, never read, by this layer.
  std::string engine_data;
  // Set for LAYOUT=CELLS. The layers then hold only the commits that HBase may not have yet.
  std::optional<cells::Design> cells;

  static auto Fields(auto& self) { return std::tie(self.indexes, self.engine_data, self.cells); }
  bool operator==(const TableDefinition&) const = default;

  // Appends the primary key of the row that an entry of this index stands for.
  void AppendPrimaryKey(std::string& out, std::size_t index, format::Row entry) const {
    const std::vector<std::uint32_t>& columns = indexes[index].primary_columns;
    for (std::size_t part = 0; part < columns.size(); ++part) {
      format::AppendKeyPart(out, indexes.front().schema, part, entry[columns[part]]);
    }
  }
};

}  // namespace coldbase::db
