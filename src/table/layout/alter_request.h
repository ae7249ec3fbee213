// The rules for an instant ALTER TABLE that hold for every layout.
//
// Stored rows stay as they are if the primary index only gains columns at its end, each with one
// value for all the older rows, and every secondary index is one that exists already.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "base/result.h"
#include "table/layout/row_mapping.h"

namespace coldbase::table {

struct AlterRequest {
  std::shared_ptr<const TableSpec> altered;
  // For each field of the altered table, its number before. kNoColumn for a new field.
  std::vector<std::uint32_t> old_fields;
  // Whether the statement only adds, renames or moves columns, drops or renames indexes, or changes
  // defaults, comments and options.
  bool may_keep_rows = false;
  // Gives a record in which this new field has the value that every existing row gets. Returns null
  // if the rows would get different values, or if the server has to check each of them.
  std::function<const Byte*(std::uint32_t field)> record_with_default;
  // Whether a NULL in a column that becomes NOT NULL gets a value, in place of failing the
  // statement.
  bool replaces_nulls = false;
  // Whether an index may take over the entries of one that differs only in being unique.
  bool may_change_uniqueness = false;
};

// Builds the altered table's mapping, with its fields in these columns of the primary index.
using MappingFactory = std::function<Result<RowMapping>(std::vector<std::uint32_t> positions)>;

// The definition under which the rows stored by `before` are those of the altered table. Returns
// nullopt if there is none, so that the table must be copied.
Result<std::optional<db::TableDefinition>> PlanKeepingRows(const RowMapping& before,
                                                           const AlterRequest& request,
                                                           const MappingFactory& build);

}  // namespace coldbase::table
