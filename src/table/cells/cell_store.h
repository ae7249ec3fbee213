// The HBase tables of CELLS tables, as the database layer's base tables.
#pragma once

#include <memory>
#include <optional>

#include "cells/design.h"
#include "db/base_table/base_table.h"
#include "db/database.h"
#include "store/store.h"

namespace coldbase::table {

// The way to the cluster that holds this store. Nullopt for the embedded store. Both arguments
// must outlive the result.
std::optional<cells::Link> LinkTo(const store::Store& store, const db::Settings& settings);

// Fails with kUnsupported on the embedded store.
Result<cells::Link> LinkTo(const db::Database& database);

std::unique_ptr<db::BaseStore> NewCellStore(cells::Link link);

}  // namespace coldbase::table
