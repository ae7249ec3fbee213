#pragma once

#include <optional>

#include "base/result.h"
#include "mariadb/server.h"
#include "mariadb/table/table_layout.h"

namespace coldbase::mariadb {

// Refuses an ALTER that leaves MAPPING as it is, and so would give a column another's cell.
Status CheckRemapping(const TABLE& table, const TableLayout& layout, const TABLE& altered,
                      const Alter_inplace_info& alter, const cells::Design& design);

// After a crash, MariaDB would finish such an ALTER, if it is instant, on whatever table has the
// old name in the new database.
bool ChangesDatabase(const TABLE& table, const TABLE& altered);

// The definition under which the rows stored by `layout` are those of `altered`, with none of them
// rewritten. Nullopt if there is none, so that the table must be copied.
Result<std::optional<db::TableDefinition>> PlanInstantAlter(const TABLE& table,
                                                            const TableLayout& layout,
                                                            TABLE& altered,
                                                            const Alter_inplace_info& alter);

}  // namespace coldbase::mariadb
