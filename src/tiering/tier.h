// `coldbase tier` and `coldbase untier`.
#pragma once

#include "sql_client/quote.h"
#include "tiering/servers/servers.h"

namespace coldbase::tiering {

// Makes the table tiered, which moves no row. If it has a cold table, that becomes its cold part.
Status TierTable(Servers& servers, const sql::TableName& name);
// Brings every cold row back to InnoDB, and makes the table a plain one.
Status UntierTable(Servers& servers, const sql::TableName& name);

}  // namespace coldbase::tiering
