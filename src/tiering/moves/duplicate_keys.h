// Finding a key that two tables both have, even if the tables are on different servers.
#pragma once

#include <optional>
#include <string>

#include "sql_client/order.h"

namespace coldbase::tiering {

// Reads the keys of `SELECT ... FROM source` on `server`, and looks them up in the table `other` on
// `other_server`. Returns a key that both have, or nullopt.
Result<std::optional<sql::Record>> FindDuplicateKey(const sql::Order& key, sql::Connection& server,
                                                    const std::string& source,
                                                    sql::Connection& other_server,
                                                    const sql::TableName& other);

}  // namespace coldbase::tiering
