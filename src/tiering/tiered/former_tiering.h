// Tables that were tiered, and are plain now.
//
// The application of such a table expects its old rows in the table. A rotation without `tiered =
// true` would silently move them out to a cold table, so the user must ask for that.
#pragma once

#include "tiering/tiered/tiered_table.h"

namespace coldbase::tiering {

// Call this before the table loses its mark.
Status RecordUntiering(TieredTable& table);

Result<bool> WasUntiered(sql::Connection& server, const sql::TableName& name);

// Refuses a plain table that may have a hold from when it was tiered, here or on a former primary.
// Only the rotation of a tiered table can spare the rows of such a hold.
Status CheckHasNoFormerHold(sql::Connection& server, const sql::TableName& name);

// Refuses to give a first cold table to a table that has been untiered, or that is a copy of a
// tiered table, unless --allow-cold-table is given.
Status CheckMayGetColdTable(Servers& servers, const sql::TableName& name);

}  // namespace coldbase::tiering
