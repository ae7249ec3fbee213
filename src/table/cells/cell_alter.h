// ALTER TABLE on a CELLS table. These implement the Layout methods of the same meaning.
#pragma once

#include <optional>

#include "table/cells/cell_plan.h"
#include "table/layout/layout.h"

namespace coldbase::table {

Result<std::optional<db::TableDefinition>> PlanInstantCellAlter(const RowMapping& mapping,
                                                                const cells::Design& design,
                                                                const AlterRequest& request);

// Refuses an ALTER that moves columns but leaves MAPPING as it is, which would give a column the
// cell of another.
Status CheckMappingKeepsColumns(const RowMapping& mapping, const AlterRequest& request);

// Gives the HBase tables the families and settings of a design that their cells fit as they are.
Status UpdateHBaseTables(const TableLocation& table, const cells::Design& before,
                         const cells::Design& after, const Progress& progress);

// Implements Layout::CheckCopyLosesNothing.
Result<CopyCheck> CheckCopyLosesNoCells(const TableLocation& table, const cells::Design& design,
                                        const Progress& progress);

}  // namespace coldbase::table
