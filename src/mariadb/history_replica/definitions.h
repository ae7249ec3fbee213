// The primary's CREATE TABLE and ALTER TABLE, made fit for a table that keeps every row: one in
// this engine, without partitions or foreign keys, whose only unique key is the primary key.
#pragma once

#include "base/result.h"
#include "mariadb/server.h"

namespace coldbase::mariadb {

// These change the statement that the thread has parsed. `accepted` allows what is otherwise left
// to the operator.
void AdaptCreate(THD* thd, bool accepted);
// False if it leaves nothing to do.
bool AdaptAlter(THD* thd, const TABLE_SHARE& table, bool accepted);

// kRefused, with the reason, if the ALTER would lose kept values in a way that strict mode allows.
Status CheckLosesNothing(THD* thd, const TABLE_SHARE& table);

// Whether the statement adds a foreign key that changes the values of the table's rows. Call it
// before the statement is adapted, which removes its foreign keys.
bool AddsCascade(THD* thd);

}  // namespace coldbase::mariadb
