#pragma once

#include "cells/design.h"
#include "db/catalog/catalog.h"

namespace coldbase::table {

// What one transaction is about to commit to one CELLS table.
struct CellChanges {
  const db::Table& table;
  cells::Design design;
  const db::Layers& layers;  // The transaction's own, of the primary index.
};

}  // namespace coldbase::table
