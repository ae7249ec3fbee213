// Several SQL tables may map one HBase table. Neither sees the other's uncommitted changes, and a
// commit gives them all one timestamp, so HBase would keep either of two changes to a cell.
#pragma once

#include <span>

#include "db/run/block_reader.h"
#include "table/cells/cell_changes.h"

namespace coldbase::table {

// Refuses a transaction that changes one HBase row through two tables that have a cell in common.
Status RefuseDoublyMappedChanges(db::BlockReader& reader, std::span<const CellChanges> changes);

}  // namespace coldbase::table
