// Rewrites the primary's CREATE TABLE and ALTER TABLE for a table that keeps every row. Such a
// table is ENGINE=HBASE, has no partitions or foreign keys, and has no unique key but the primary
// key.
#pragma once

#include "base/result.h"
#include "mariadb/server.h"

namespace coldbase::mariadb {

// These two change the statement that the thread has parsed. `accepted` says that the operator has
// accepted the statement, so it may drop ENCRYPTED=YES or truncate kept values.
void AdaptCreate(THD* thd, bool accepted);
// Returns false if nothing is left of the statement.
bool AdaptAlter(THD* thd, const TABLE_SHARE& table, bool accepted);

// Fails, with the reason, if the ALTER would lose kept values in a way that strict mode allows.
Status CheckLosesNothing(THD* thd, const TABLE_SHARE& table);

// Whether the statement adds a foreign key that changes the values of the table's rows. Call it
// before the statement is adapted, which removes its foreign keys.
bool AddsCascade(THD* thd);

}  // namespace coldbase::mariadb
