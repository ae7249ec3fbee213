// HBase shows the cell with the highest timestamp, not the one that was written last. So a change
// to a CELLS table first has to make sure that no existing cell or delete marker will hide it.
#pragma once

#include "table/cells/cell_plan.h"
#include "table/layout/layout.h"

namespace coldbase::table {

// As Layout::Write.
Status WriteCellRow(const RowMapping& mapping, const CellSchema& cells, const TableLocation& table,
                    db::Transaction& transaction, const RowChange& change);

}  // namespace coldbase::table
