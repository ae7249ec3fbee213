#pragma once

#include "base/result.h"
#include "mariadb/server.h"
#include "mariadb/table/table_layout.h"
#include "mariadb/table/table_name.h"

namespace coldbase::mariadb {

// Gives a new CELLS table its HBase table's name and splits, and checks that the user may have
// them. True if that HBase table is still the one of the table that this is to replace.
Result<bool> PlaceCellTable(THD* thd, const TableName& name, const TABLE& table,
                            TableLayout& layout);

}  // namespace coldbase::mariadb
