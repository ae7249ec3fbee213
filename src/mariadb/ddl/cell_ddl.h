// The steps that a CELLS table's DDL takes in HBase, beside those in the journal.
#pragma once

#include <cstdint>
#include <optional>

#include "base/result.h"
#include "db/catalog/catalog.h"
#include "mariadb/session.h"
#include "mariadb/table/table_name.h"

namespace coldbase::mariadb {

// Makes a new table's HBase tables, or else drops the table again.
Status BuildBaseTable(THD* thd, const TableName& name, const hbase::TableName& table);
// After a drop or a truncation. The journal has that by now, so a failure is only a warning.
void ReconcileBaseTable(THD* thd, const hbase::TableName& name);
// For an ALTER that is about to copy the table, and again once it has: refuses a copy that would
// lose cells. The first call returns a digest of the cells, which the second takes as `before`.
Result<std::uint64_t> CheckCopyLosesNoCells(Session& session, db::TableId table,
                                            std::optional<std::uint64_t> before);
// Whether the statement reads this table in order to replace or drop its HBase table.
bool CopiesCellsAway(const THD& thd, const cells::Design* design);
// Readies a table's HBase tables for a design that its cells fit as they are.
Status RedesignCells(Session& session, const db::Table& table, const cells::Design& design);

}  // namespace coldbase::mariadb
