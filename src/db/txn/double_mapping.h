// Several SQL tables may map one HBase table. Neither sees the other's uncommitted changes, and a
// commit gives them all one timestamp, so HBase would keep either of two changes to a cell.
#pragma once

#include <span>

#include "db/journal/storage.h"

namespace coldbase::db {

// A CELLS table, and a transaction's layers of its primary index.
struct CellChanges {
  const Table* table = nullptr;
  Layers layers;
};

// Refuses a transaction that changes one HBase row through two tables that have a cell in common.
Status RefuseDoublyMappedChanges(Storage& storage, std::span<const CellChanges> changes);

}  // namespace coldbase::db
