// The steps that a CELLS table's DDL takes in HBase, beside those in the journal.
#pragma once

#include "base/result.h"
#include "db/catalog/catalog.h"
#include "engine/session.h"
#include "engine/table/table_name.h"

namespace coldbase::engine {

// Makes a new table's HBase tables, or else drops the table again.
Status BuildCells(THD* thd, const TableName& name, const hbase::TableName& table);
// After a drop or a truncation. The journal has that by now, so a failure is only a warning.
void SettleCells(THD* thd, const hbase::TableName& name);
// Readies a table's HBase tables for a design that its cells fit as they are.
Status RedesignCells(Session& session, const db::Table& table, const cells::Design& design);

}  // namespace coldbase::engine
