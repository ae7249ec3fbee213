#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "import/job.h"
#include "sql_client/connection.h"
#include "sql_client/result_column.h"

namespace coldbase::imports {

bool IsBoolean(const sql::ResultColumn& column, const TextStyle& style);

// The cell that Sqoop writes for a value, as a Source selects it. Where Sqoop's would lose
// something, it is the whole value. Null for no cell. It borrows from `value` or from `scratch`.
Result<sql::Value> CellText(const sql::ResultColumn& column, const TextStyle& style,
                            sql::Value value, std::string& scratch);

// "2016-01-13 05:00:50" as "2016-01-13 05:00:50.0".
std::string_view JavaTimestamp(std::string_view text, std::string& scratch);

}  // namespace coldbase::imports
