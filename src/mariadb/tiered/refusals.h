// What a tiered table cannot have. Each function fails with kUnsupported, and names the cause.
#pragma once

#include "base/result.h"
#include "mariadb/server.h"

namespace coldbase::mariadb {

// Columns, keys and options. The table need not be open.
Status RefuseUntierableDefinition(const TABLE& table);
// The same for the new definition of a tiered table, which must not ask for encryption either.
Status RefuseUntierableAlter(const TABLE& altered);
// Foreign keys to or from the open table.
Status RefuseForeignKeys(TABLE& table);
// Foreign keys that the statement adds to a tiered table, or that refer to one.
Status RefuseNewForeignKeys(THD* thd, const TABLE_SHARE& child);
// The mark belongs to one server, so a statement that adds or drops it must not be replicated.
Status RefuseLoggedMarkChange(const THD& thd);

}  // namespace coldbase::mariadb
