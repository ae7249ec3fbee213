// Finding archives, and detecting that a hot table has been renamed.
//
// An archive is found by its hot table's name, so RENAME TABLE separates the two until `coldbase
// relink` joins them again.
#pragma once

#include <vector>

#include "sql_client/schema.h"
#include "tiering/archived_table/ownership.h"

namespace coldbase::tiering {

// Returns the names of the hot tables that have a watermark. The hot table itself may be gone.
Result<std::vector<sql::TableName>> ListArchivedTables(sql::Connection& hot);

// Like ListArchivedTables, and adds the hot tables that have a cold table but no watermark, as
// after a restore from a backup that is older than their first move.
Result<std::vector<sql::TableName>> ListArchivedTablesOnBothServers(Servers& servers);

// Refuses if `table` seems to have been renamed from a name that has an archive, or if the archive
// under its name was made for a table that has another name now. `ownership` is null if there is no
// archive under its name.
Status CheckNoRename(Servers& servers, const sql::Table& table, const Ownership* ownership,
                     const InnoDbCatalog& catalog);

// Refuses while pt-online-schema-change or gh-ost is copying the table. Neither sees a partition
// leave, so the copy would bring that partition's rows back when it replaces the table.
Status CheckNoOnlineSchemaChange(sql::Connection& hot, const sql::TableName& table);

}  // namespace coldbase::tiering
