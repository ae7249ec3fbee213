// Telling whether a partition still takes every row that it once took.
//
// A hold names a partition, but partition DDL can send its rows elsewhere, and may even keep the
// name. So the hold also records what decided which rows the partition took.
#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "sql_client/connection.h"
#include "sql_client/quote.h"

namespace coldbase::tiering {

// Returns the partition's bounds in a form to store, or an empty string if the table has no such
// partition.
Result<std::string> ReadPartitionBounds(sql::Connection& server, const sql::TableName& table,
                                        const std::string& partition);

// Both are from ReadPartitionBounds. In doubt, the answer is false.
bool BoundsCover(std::string_view present, std::string_view former);

}  // namespace coldbase::tiering
