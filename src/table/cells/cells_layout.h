// LAYOUT=CELLS: each row is a row of an HBase table, and each value a cell. See docs/cells.md.
#pragma once

#include <memory>

#include "table/layout/layout.h"

namespace coldbase::table {

// For a new table, as its options describe it.
Result<std::shared_ptr<const Layout>> NewCellsLayout(std::shared_ptr<const TableSpec> spec);

// `positions` is from the stored definition, which must have a base table.
Result<std::shared_ptr<const Layout>> OpenCellsLayout(std::shared_ptr<const TableSpec> spec,
                                                      std::vector<std::uint32_t> positions,
                                                      const db::TableDefinition& stored);

}  // namespace coldbase::table
