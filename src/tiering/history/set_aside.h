// Copying cold rows into a table of their own on the cold server, before they are deleted.
// `coldbase reinstate` puts the rows of such a table back.
#pragma once

#include <string>
#include <string_view>

#include "sql_client/schema.h"
#include "tiering/site/site.h"

namespace coldbase::tiering {

// The key of such a table. Its other columns are those that the cold table stores.
inline constexpr std::string_view kRowNumber = "coldbase_row";

struct ColdRows {
  sql::Connection& server;
  const sql::Table& table;
  std::string condition;
};

// Copies the rows to the table `copy` and drops that, so that `coldbase undrop` has them for
// hbase_drop_retention seconds.
Status KeepForRetention(Site& site, const ColdRows& rows, const sql::TableName& copy);

// Moves the rows into `target`, which must be missing or empty, in one transaction.
Status MoveAside(const ColdRows& rows, const sql::TableName& target);

}  // namespace coldbase::tiering
