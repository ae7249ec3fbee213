// `coldbase restore` and `coldbase release`. moves/protocol.h tells the steps of a restore.
#pragma once

#include <string>

#include "sql_client/quote.h"
#include "tiering/servers/servers.h"

namespace coldbase::tiering {

// What to restore or release. At most one member is set, and neither means the whole table.
struct Selection {
  std::string partition;
  std::string condition;
};

// Moves cold rows back to the hot table, and records a hold in the ledger, which keeps them from
// being moved again until they are released.
Status Restore(Servers& servers, const sql::TableName& name, const Selection& selection);
// Ends the holds that were made with this selection, or all of the table's.
Status Release(Servers& servers, const sql::TableName& name, const Selection& selection);

}  // namespace coldbase::tiering
