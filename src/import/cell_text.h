#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "import/job.h"
#include "sql_client/connection.h"
#include "sql_client/result_column.h"

namespace coldbase::imports {

bool IsBoolean(const sql::ResultColumn& column, const TextStyle& style);

// Returns the cell that Sqoop would write for a value that a Source selected, or null for no cell.
// Where Sqoop would lose information, this keeps the whole value. The result points into `value` or
// `scratch`.
Result<sql::Value> CellText(const sql::ResultColumn& column, const TextStyle& style,
                            sql::Value value, std::string& scratch);

// Formats a time as java.sql.Timestamp does: "2016-01-13 05:00:50" becomes "2016-01-13 05:00:50.0".
std::string_view JavaTimestamp(std::string_view text, std::string& scratch);

}  // namespace coldbase::imports
