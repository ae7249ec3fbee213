#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "db/scan/condition.h"
#include "mariadb/server.h"
#include "table/layout/row_mapping.h"

namespace coldbase::mariadb {

// One index of an open table, as the server's expressions refer to it.
struct ScannedIndex {
  TABLE& table;
  const table::RowMapping& mapping;
  std::span<const std::uint32_t> column_of_field;

  // Null unless the expression is just a field that the index has.
  Field* FieldOf(Item* item) const;
  std::uint32_t ColumnOf(const Field& field) const { return column_of_field[field.field_index]; }
};

// The parts of a WHERE clause that compare a column with constants. The server's own expressions
// give the answers, so collations and conversions cannot differ. They must outlive the result.
// The other parts, all of which a row must also pass, are added to `rest`.
db::Condition TranslateWhere(const ScannedIndex& index, Item* where, std::vector<Item*>& rest);

}  // namespace coldbase::mariadb
