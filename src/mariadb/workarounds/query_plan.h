// Unsupported interface: the optimizer's plan, and partial results for aggregate functions.
//
// Server:    MariaDB has no interface by which an engine learns whether a scan's rows go straight
//            into COUNT or SUM, or hands those functions a partial result. Its group_by_handler
//            would make the engine group and sort by itself.
// Versions:  10.11 and 11.8.
// Source:    set_postjoin_aggr_write_func and setup_end_select_func in sql/sql_select.cc, and
//            direct_add in sql/item_sum.h, which was written for the Spider engine.
// Remedy:    Read the JOIN_TAB of the table that is being scanned, and call direct_add.
// Tested by: tests/sql/test_pushdown.py
#pragma once

#include <optional>
#include <vector>

#include "mariadb/server.h"

namespace coldbase::mariadb {

// What the server will do with the rows of a scan.
struct ScanPlan {
  Item* where = nullptr;  // The server checks each row against this. It may be null.
  // Empty unless every row that passes goes straight into these functions.
  std::vector<Item_sum*> aggregates;
  // The query's other outputs, which include everything that it groups by.
  std::vector<Item*> plain_outputs;
};

// Returns nullopt unless the table is being read from start to end, or through ranges, by a
// statement that cannot tell whether rows which it does not want were left out.
std::optional<ScanPlan> ReadScanPlan(const TABLE& table);

// Returns a condition that every row of the table must pass to matter to the statement, or null.
// Only those of its AND parts that compare this table's columns with constants may be used.
Item* WhereOnTable(const TABLE& table);

// These say what the next row that the server gets adds to a COUNT or a SUM, in place of that row's
// own value. A null `sum` adds nothing.
void SetNextCount(Item_sum& count, longlong rows);
void SetNextSum(Item_sum& function, my_decimal* sum);

}  // namespace coldbase::mariadb
