// Making a hot server the owner of its cold tables. docs/failover.md says when that is needed.
#pragma once

#include "sql_client/quote.h"
#include "tiering/site/site.h"

namespace coldbase::tiering {

// Locks the previous owner out of one table's history. If this server is behind that owner, it also
// takes in the cold rows of the moves that it does not know.
Status TakeOver(Site& site, const sql::TableName& name);

// Puts the rows of `source`, which an expiry or a takeover set aside, back into the cold table.
Status Reinstate(Site& site, const sql::TableName& name, const sql::TableName& source);

}  // namespace coldbase::tiering
