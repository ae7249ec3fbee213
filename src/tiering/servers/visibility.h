// information_schema leaves out the tables on which the account has no privilege, and gives no
// warning. A command that finds its tables there must first know that the list is complete.
#pragma once

#include <string_view>

#include "base/result.h"
#include "sql_client/connection.h"

namespace coldbase::tiering {

// Whether the account has SELECT on every database, directly or through a role.
Result<bool> SeesAllTables(sql::Connection& server);

// Fails if it has not, with the GRANT statement that it needs. `role` names the server in the
// message, as in "the cold server". `alternative` is another remedy, if there is one.
Status CheckSeesAllTables(sql::Connection& server, std::string_view role,
                          std::string_view alternative = {});

}  // namespace coldbase::tiering
