// MariaDB 11.8 would have ALTER TABLE copy a table while others write to it. No move into or out of
// this engine goes so. The table flag that says this is not enough, and these make up for it.
#pragma once

#include "base/result.h"
#include "mariadb/server.h"

namespace coldbase::mariadb {

// For a move in. Even if the copy is not online in the end, InnoDB is told to read without locks.
// It then passes over the rows of a prepared XA transaction, and their commit is lost. Call while
// the server designs the new table. It does nothing at other times.
void ReadSourceWithLocks(THD* thd);

// For a move out, as the server locks the table. It asks only the new table's engine, and then
// weakens its metadata lock. The copy reads the newest rows, so it would get some changes twice.
Status KeepWritersOut(THD* thd, const TABLE& table);

}  // namespace coldbase::mariadb
