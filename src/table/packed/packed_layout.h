// LAYOUT=PACKED: rows in the store's runs, compressed by column.
#pragma once

#include <memory>

#include "table/layout/layout.h"

namespace coldbase::table {

// For a new table. Fails with kUnsupported if a key cannot be stored.
Result<std::shared_ptr<const Layout>> NewPackedLayout(std::shared_ptr<const TableSpec> spec);

// `positions` is from the stored definition.
Result<std::shared_ptr<const Layout>> OpenPackedLayout(std::shared_ptr<const TableSpec> spec,
                                                       std::vector<std::uint32_t> positions,
                                                       const db::TableDefinition& stored);

}  // namespace coldbase::table
