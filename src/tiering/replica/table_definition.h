// Translating the definition of a primary's table for its history replica.
#pragma once

#include <string>

#include "sql_client/connection.h"
#include "sql_client/quote.h"

namespace coldbase::tiering {

// Returns the part of CREATE TABLE that follows the name. The engine makes the same changes to a
// CREATE TABLE that reaches the replica by replication.
Result<std::string> ReplicaTableDefinition(sql::Connection& primary, const sql::TableName& name);

}  // namespace coldbase::tiering
