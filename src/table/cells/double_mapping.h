// Several SQL tables may map one HBase table. None of them sees another's uncommitted changes, and
// a commit gives all of them one timestamp. So if two changed the same cell, HBase could keep
// either value.
#pragma once

#include <span>

#include "db/run/block_reader.h"
#include "table/cells/cell_changes.h"

namespace coldbase::table {

// Refuses a transaction that changes one HBase row through two tables that have a cell in common.
Status RefuseDoublyMappedChanges(db::BlockReader& reader, std::span<const CellChanges> changes);

}  // namespace coldbase::table
