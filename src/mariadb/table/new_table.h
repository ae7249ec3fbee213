#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "mariadb/server.h"
#include "table/layout/layout.h"

namespace coldbase::mariadb {

// Fails if the table asks for a column, key or option that cannot be stored. No network.
Result<std::shared_ptr<const table::Layout>> LayoutOfNewTable(const TABLE& table);

// Completes the new table's definition. For a CELLS table that chooses the HBase table, which uses
// the network. The caller fills in the request, apart from its two functions.
Result<table::CreatePlan> PlanNewTable(THD* thd, db::Database& database, const TABLE& table,
                                       const table::Layout& layout, table::CreateRequest request);

}  // namespace coldbase::mariadb
