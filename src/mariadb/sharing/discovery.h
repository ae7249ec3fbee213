// Lets the server find the tables of the store that it has no files for.
#pragma once

#include <string>

#include "base/result.h"
#include "db/catalog/description.h"
#include "mariadb/server.h"

namespace coldbase::mariadb {

void InstallDiscovery(handlerton& hton);

// The journal entry as of which the share is the definition of that SQL table, or of the table that
// it links to. kTableChanged if it no longer is.
Result<std::uint64_t> CheckCurrent(THD* thd, const TABLE_SHARE& share, const std::string& base);

// Writes the table's files, and fills in the share from them.
Status Materialize(THD* thd, TABLE_SHARE& share, const db::Description& description);

}  // namespace coldbase::mariadb
