#pragma once

#include <optional>
#include <string>

#include "sql_client/order.h"

namespace coldbase::tiering {

// The first key of `SELECT ... FROM source` that `other` has too, on its own server.
Result<std::optional<sql::Record>> FindSharedKey(const sql::Order& key, sql::Connection& server,
                                                 const std::string& source,
                                                 sql::Connection& other_server,
                                                 const sql::TableName& other);

}  // namespace coldbase::tiering
