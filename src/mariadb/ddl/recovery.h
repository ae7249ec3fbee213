// DDL recovery at start. None of these functions waits for the store.
//
// The server first runs its own DDL log, and calls the engine to rename and drop tables by name.
// Those calls repeat or undo steps that the catalog never took, and may name tables that the
// statement never got. So they are only taken as evidence.
#pragma once

#include "base/result.h"
#include "mariadb/engine.h"
#include "mariadb/table/table_name.h"

namespace coldbase::mariadb {

void NoteRenameInRecovery(db::Database& database, const TableName& from, const TableName& to);
Status NoteDropInRecovery(db::Database& database, const TableName& name);

// For the end of the server's DDL recovery. Repairs the server's files for each statement that a
// crash interrupted, and decides the statement. Failures are logged.
void RecoverInterruptedDdl(db::Database& database);

}  // namespace coldbase::mariadb
