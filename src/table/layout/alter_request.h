// The rules for an ALTER TABLE that keeps the stored rows. They hold for every layout.
//
// The rows stay as they are if the primary key stays, and every column that stays is stored as
// before, except that it may become nullable. A new column goes at the end of the primary index,
// and needs one value for all the older rows. A secondary index either exists already or is built.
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
  // Whether the statement changes no value of a column that stays, and needs no row checked.
  bool may_keep_rows = false;
  // Whether a generated column that stays may get other values.
  bool changes_generated_values = false;
  // Whether the caller builds the indexes that the table lacks. See IndexesToBuild.
  bool may_build_indexes = false;
  // Whether the statement asks for the table to be rebuilt, as FORCE does.
  bool rebuilds = false;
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

// The positions of the planned indexes that the table does not have yet.
std::vector<std::uint32_t> IndexesToBuild(const db::TableDefinition& before,
                                          const db::TableDefinition& planned);

}  // namespace coldbase::table
