#pragma once

#include <chrono>

#include "base/result.h"
#include "sql_client/connection.h"

namespace coldbase::imports {

// Waits until every InnoDB transaction that is writing now has ended. An incremental import starts
// above the highest id or time that the previous import saw. An open transaction may hold a row
// below that mark, and every later import would miss the row. This function takes no lock, so it
// never blocks the application.
Status AwaitOpenWriters(sql::Connection& server, std::chrono::seconds timeout);

}  // namespace coldbase::imports
