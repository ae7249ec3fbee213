// Making a table tiered, and plain again. Both are instant, and local to the server.
#pragma once

#include "sql_client/schema.h"
#include "tiering/tiered/tiered_table.h"

namespace coldbase::tiering {

// Refuses a table that the engine would not tier, so that a dry run and `init` can tell too.
Status CheckCanBeTiered(Servers& servers, const sql::Table& table);

// Whether earlier runs have given the table a cold table or a watermark.
Result<bool> HasArchive(sql::Connection& server, const sql::TableName& table);
// Refuses if they have. Until `coldbase tier` has converted that archive, the table lacks its rows.
Status CheckHasNoArchive(sql::Connection& server, const sql::TableName& table);

// Does nothing if the table is tiered already.
Status MarkAsTiered(TieredTable& table);
// The engine refuses this while the table has cold rows. The table's holds stay.
Status RemoveTierMark(TieredTable& table);

}  // namespace coldbase::tiering
