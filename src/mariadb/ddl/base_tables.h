// The steps that the DDL of a CELLS table takes in HBase, beside those in the journal.
#pragma once

#include "base/result.h"
#include "mariadb/session.h"
#include "mariadb/table/table_name.h"

namespace coldbase::mariadb {

// Makes the HBase tables of a stored table that has just been created.
Status BuildBaseTable(Session& session, const TableName& name);
// Brings an HBase table in line with the journal, after a drop or a truncation. The statement has
// taken effect by then, so a failure is only a warning.
void ReconcileBaseTable(Session& session, const hbase::TableName& name);

}  // namespace coldbase::mariadb
