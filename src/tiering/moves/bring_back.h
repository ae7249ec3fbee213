#pragma once

#include <cstdint>
#include <string>

#include "tiering/history/history.h"

namespace coldbase::tiering {

// Inserts the rows of `source` that meet `condition` into the hot table, reads them back and
// compares. The hot session must be in a REPEATABLE READ transaction, and `server` another session.
// Returns the number of rows.
Result<std::int64_t> BringBack(History& history, sql::Connection& server, const sql::Table& source,
                               const std::string& condition);

}  // namespace coldbase::tiering
