// Reading the options of a table that decide how the engine stores it.
#pragma once

#include "base/result.h"
#include "sql_client/connection.h"
#include "sql_client/quote.h"

namespace coldbase::tiering {

// A table keeps its options when it is converted to another engine, where they have no effect.
struct TableLayout {
  // Everything is false for a table that does not exist.
  static Result<TableLayout> Read(sql::Connection& server, const sql::TableName& table);

  bool in_hbase = false;  // ENGINE=HBASE
  bool cells = false;     // LAYOUT=CELLS
  bool mapped = false;    // MAPPING=...
};

}  // namespace coldbase::tiering
