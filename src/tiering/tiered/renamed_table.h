// Telling the user where a tiered table has gone.
#pragma once

#include "base/result.h"
#include "sql_client/connection.h"
#include "sql_client/quote.h"

namespace coldbase::tiering {

// If the error is that the table does not exist, and the records show that a tiered table has had
// its name, this adds that table's present name. Any other error is returned as it is.
Error WithNewName(sql::Connection& server, const sql::TableName& name, Error error);

}  // namespace coldbase::tiering
