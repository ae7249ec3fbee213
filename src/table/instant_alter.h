// Changing a table's definition without rewriting its rows.
#pragma once

#include <optional>
#include <string>

#include "table/index_build.h"
#include "table/layout/layout.h"

namespace coldbase::table {

// The definition that the table would get. Returns nullopt if the table must be copied.
Result<std::optional<db::TableDefinition>> PlanInstantAlter(const TableLocation& table,
                                                            const Layout& layout,
                                                            const AlterRequest& request);

// Records a planned definition. If rows would be read differently under it, it is only proposed,
// and takes effect once the server is seen to have the definition named by `version`. So a crash
// leaves the old definition or the new one, whichever the server's own recovery chooses.
// `build` has the definition's new indexes, or is null if there are none. Writers must be shut out.
Status CommitInstantAlter(const TableLocation& table, const Layout& layout,
                          const db::TableDefinition& planned, const std::string& version,
                          const db::LockWait& wait, IndexBuild* build = nullptr);

// For a table that a server has just opened. A table from format 1 has no logical schema, and a
// crash in an ALTER may have left one with other names. Either gets this one, in the background.
void QueueLogicalSchema(db::Database& database, const db::Table& stored,
                        const LogicalSchema& schema);

}  // namespace coldbase::table
