// Ties a MariaDB statement to one DDL transaction. db/ddl_manager.h tells the protocol.
//
// The server does not tell an engine that DDL begins. The transaction begins at the first call
// that shows it: the locking of a table for ALTER, a create, or a rename. This is the one place
// that reads the parsed statement to see what kind of DDL it is, and which names it is about.
#pragma once

#include <string>

#include "base/result.h"
#include "db/ddl/ddl_transaction.h"
#include "mariadb/session.h"
#include "mariadb/table/table_name.h"

namespace coldbase::mariadb {

// The table that the statement is about, if the statement is an ALTER or rebuilds a table.
std::string AlteredTableName(const Session& session);

// Returns the statement's transaction, which is begun unless it has `name` already. `renamed_to` is
// the other name of a rename, or null. The transaction is ended and published as the statement
// ends.
Result<db::DdlTransaction*> JoinDdl(Session& session, const TableName& name,
                                    const TableName* renamed_to = nullptr);

// The statement's transaction if it knows the table, or else null.
db::DdlTransaction* FindDdl(Session& session, const std::string& table);

// For DDL that has taken effect on this server, and is not in the store yet.
void WarnOfUnpublishedDdl(Session& session);

// The server has just written a .par file for a table of this engine. `path` has no extension.
Status NotePartitionList(Session& session, const std::string& path);

}  // namespace coldbase::mariadb
