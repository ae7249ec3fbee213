// Choosing the HBase table of a new CELLS table.
#pragma once

#include "table/cells/cell_plan.h"
#include "table/layout/layout.h"

namespace coldbase::table {

// Gives the table its HBase table's name and splits, and checks that the user may have them and
// that HBase can make them.
Result<CreatePlan> PlaceCellTable(const RowMapping& mapping, const CellSchema& cells,
                                  db::Database& database, Host& host, const CreateRequest& request);

}  // namespace coldbase::table
