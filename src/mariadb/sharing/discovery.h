// Table discovery: the server's .frm and .par files are a cache of the catalog. These functions let
// the server find the tables that it has no files for, and notice that its files are out of date.
#pragma once

#include <string>

#include "base/result.h"
#include "db/catalog/sql_table.h"
#include "mariadb/session.h"

namespace coldbase::mariadb {

// Writes the table's files and fills in the share. Returns false if the catalog has no such table.
Result<bool> DiscoverTable(Session& session, TABLE_SHARE& share);
// The server asks this when it has no .frm file for the name, and when it has one of this engine.
bool DiscoverExistence(Session& session, const char* database, const char* table);
Status DiscoverNames(Engine& engine, THD* thd, const char* database,
                     handlerton::discovered_list& list);

// Returns kTableChanged, which makes the server discover the table again, or a plain refusal if the
// session's statement cannot do that.
Failure OutdatedError(THD* thd, const TABLE_SHARE& share);
// Checks that the share has the newest definition of the SQL table, or of the table that it links
// to. Returns the journal entry as of which that holds, and otherwise fails with that error.
Result<std::uint64_t> CheckCurrent(Session& session, const TABLE_SHARE& share,
                                   const std::string& name);

// Writes the table's files, and fills in the share from them.
Status InstallDefinition(THD* thd, TABLE_SHARE& share, const db::SqlDefinition& definition);

}  // namespace coldbase::mariadb
