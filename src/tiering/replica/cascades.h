// Detecting foreign keys whose effects a history replica would miss.
#pragma once

#include <string>

#include "tiering/servers/servers.h"

namespace coldbase::tiering {

// The binary log lacks the changes that a foreign key cascades to a table, so a history replica
// would keep the old values. Refuses if the replica follows such a table, unless the operator has
// listed it in hbase_history_overwrite. Otherwise returns the text that `history check` shows for
// foreign keys.
Result<std::string> CheckCascades(sql::Connection& primary, sql::Connection& replica);

}  // namespace coldbase::tiering
