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
}  // namespace coldbase::mariadb
