#pragma once

#include <string>

#include "sql_client/connection.h"
#include "sql_client/quote.h"

namespace coldbase::tiering {

// What follows the name in the CREATE TABLE of the primary's table on a history replica. The engine
// makes the same of a CREATE TABLE that is replicated.
Result<std::string> KeepingDefinition(sql::Connection& primary, const sql::TableName& name);

}  // namespace coldbase::tiering
