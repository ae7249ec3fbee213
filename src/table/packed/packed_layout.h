// LAYOUT=PACKED: rows in the store's runs, compressed by column.
#pragma once

#include <memory>

#include "table/layout/layout.h"

namespace coldbase::table {

// For a new table. Fails with kUnsupported if a key cannot be stored.
Result<std::shared_ptr<const Layout>> NewPackedLayout(std::shared_ptr<const TableSpec> spec);

// `layout` is from the stored definition.
Result<std::shared_ptr<const Layout>> OpenPackedLayout(std::shared_ptr<const TableSpec> spec,
                                                       const StoredLayout& layout,
                                                       const db::TableDefinition& stored);

// The layout under which the runs of another PACKED table hold rows of `spec`, or null if there is
// none. That table needs the same primary key and indexes, and may have further invisible columns.
// Its indexes need not be unique, so the caller must look for duplicates.
Result<std::shared_ptr<const Layout>> LayoutSharingRuns(std::shared_ptr<const TableSpec> spec,
                                                        const Layout& source);

}  // namespace coldbase::table
