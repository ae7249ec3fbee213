#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "format/key.h"
#include "format/schema.h"
#include "hbase/data.h"

namespace coldbase::db {

using TableId = std::uint64_t;
using ServerId = std::uint64_t;   // One data directory, across restarts.
using SessionId = std::uint64_t;  // One run of a server.
using TierId = std::uint64_t;     // The cold part of one tiered table, through all its generations.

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

// The HBase table that holds a table's rows in place of runs. See db/base_table/base_table.h.
struct BaseTableDefinition {
  std::string space;
  std::string name;
  bool external = false;  // The HBase table is somebody else's, so it is never created or deleted.
  bool rows_expire = false;  // So every update must write the row's index entries again.
  // A new definition may give the columns other meanings, so it cannot read earlier commits'
  // layers.
  bool remappable = false;
  std::string layout;  // How rows are laid out in the HBase table. Only the BaseStore reads this.

  hbase::TableName table() const { return {space, name}; }

  static auto Fields(auto& self) {
    return std::tie(self.space, self.name, self.external, self.rows_expire, self.remappable,
                    self.layout);
  }
  bool operator==(const BaseTableDefinition&) const = default;
};

struct TableDefinition {
  // The first is the primary index, whose entries are the rows. Every other key includes its key.
  std::vector<IndexDefinition> indexes;
  // The table layer says here how SQL columns map onto the indexes. This layer never reads it.
  std::string layout;
  std::optional<BaseTableDefinition> base;
  // The table layer keeps the names and types of the SQL columns here, and this layer never reads
  // them. They can change while the rows stay as they are: see SetLogicalSchema.
  std::string logical_schema;
  // The greatest id that a dropped index has had. An old snapshot finds an index by its id, so a
  // new index must not get one of those.
  std::uint32_t dropped_index_id = 0;

  static auto Fields(auto& self) {
    return std::tie(self.indexes, self.layout, self.base, self.logical_schema,
                    self.dropped_index_id);
  }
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
