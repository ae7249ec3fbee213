#pragma once

#include <chrono>

#include "base/result.h"
#include "sql_client/connection.h"

namespace coldbase::imports {

// Waits until every InnoDB transaction that is writing now has ended. Such a transaction may hold a
// row whose id or time is below that of committed rows, and a later import would start above it.
// It takes no lock, so the application never waits for it.
Status AwaitOpenWriters(sql::Connection& server, std::chrono::seconds timeout);

}  // namespace coldbase::imports
