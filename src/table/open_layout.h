// Chooses between the layouts. Everything above this file sees only their interface.
#pragma once

#include <memory>

#include "table/layout/layout.h"

namespace coldbase::table {

// For a new table. The error names the column, key or option that cannot be stored.
Result<std::shared_ptr<const Layout>> NewLayout(std::shared_ptr<const TableSpec> spec);

// For a stored table. Fails with kCorrupt unless the definition was made for these columns and
// keys.
Result<std::shared_ptr<const Layout>> OpenLayout(std::shared_ptr<const TableSpec> spec,
                                                 const db::TableDefinition& stored);

// Whether the definition was made for these columns, keys and options.
bool DefinitionFits(std::shared_ptr<const TableSpec> spec, const db::TableDefinition& stored);

}  // namespace coldbase::table
