// Whether a server keeps a table encrypted on its disk.
#pragma once

#include <optional>
#include <string>

#include "base/result.h"
#include "sql_client/connection.h"
#include "sql_client/quote.h"

namespace coldbase::sql {

// The evidence that the table is encrypted or is meant to be, such as "it has ENCRYPTED=YES". Empty
// if there is none. Without a table, it answers for all the tables that the account can see.
Result<std::string> EvidenceOfEncryption(Connection& server, const std::optional<TableName>& table);

}  // namespace coldbase::sql
