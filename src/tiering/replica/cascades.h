#pragma once

#include <string>

#include "tiering/site/site.h"

namespace coldbase::tiering {

// The binary log lacks the changes that a foreign key cascades to a table, so a history replica
// keeps the old values. Refuses if the replica follows such a table, unless the operator has listed
// it in hbase_history_overwrite. Otherwise returns what `history check` says of the foreign keys.
Result<std::string> CheckCascades(sql::Connection& primary, sql::Connection& replica);

}  // namespace coldbase::tiering
