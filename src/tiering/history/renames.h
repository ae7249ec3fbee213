// A history is found by its table's name, so RENAME TABLE separates the two. This notices that.
#pragma once

#include <vector>

#include "sql_client/schema.h"
#include "tiering/history/ownership.h"

namespace coldbase::tiering {

// The names under which the hot server has a gate. The table itself may be gone.
Result<std::vector<sql::TableName>> ListHistories(sql::Connection& hot);

// Those, and the hot tables that have a cold table and no gate, as after a restore from a backup
// that is older than their first move.
Result<std::vector<sql::TableName>> ListHistoriesOfBothSides(Site& site);

// Refuses if `table` seems to have come from under another history's name, or if the table that its
// own history was made for has another name now. `ownership` is null if it has no history.
Status CheckNoRename(Site& site, const sql::Table& table, const Ownership* ownership,
                     const InnoDbCatalog& catalog);

// Refuses while pt-online-schema-change or gh-ost is copying the table. Neither sees a partition
// leave, so the copy would bring that partition's rows back when it replaces the table.
Status CheckNoOnlineSchemaChange(sql::Connection& hot, const sql::TableName& table);

}  // namespace coldbase::tiering
