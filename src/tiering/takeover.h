// `coldbase takeover` and `coldbase reinstate`. docs/failover.md says when they are needed.
#pragma once

#include "sql_client/quote.h"
#include "tiering/servers/servers.h"

namespace coldbase::tiering {

// Makes this hot server the owner of one table's archive, which locks the previous owner out. If
// this server lacks moves that the previous owner made, their cold rows are set aside, compared
// with the hot rows, and added again where they are not hot.
Status TakeOver(Servers& servers, const sql::TableName& name);

// Puts the rows of `source`, which an expiry or a takeover set aside, back into the cold table.
Status Reinstate(Servers& servers, const sql::TableName& name, const sql::TableName& source);

}  // namespace coldbase::tiering
