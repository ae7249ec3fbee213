// Server bug: an online ALTER TABLE copy ignores an engine that cannot take part.
//
// Server:    It lets ALTER TABLE copy a table while other sessions write to it. It heeds the table
//            flag HA_NO_ONLINE_ALTER too late for a move into the engine, and not at all for a move
//            out of it.
// Versions:  11.8.
// Source:    mysql_alter_table in sql/sql_table.cc.
// Remedy:    Restore the locks that an offline copy has.
// Tested by: tests/sql/test_newer_server.py and tests/sql/tiered/test_newer_server.py
#pragma once

#include "base/result.h"
#include "mariadb/server.h"

namespace coldbase::mariadb {

// For a move into the engine. The server tells InnoDB to read without locks before it knows whether
// the copy is online. InnoDB then passes over the rows of a prepared XA transaction, whose commit
// is lost. Call this whenever the server makes a handler: it acts only while an ALTER is being
// planned.
void ReadSourceWithLocks(THD* thd);

// For a tiered table, which is never copied online. Besides the above, this makes a replica drop
// LOCK=NONE, since it must follow a primary that has copied a plain table in that way.
void PlanOfflineCopy(THD* thd, HA_CREATE_INFO& altered);

// For a move out of the engine, as the server locks the table. The server asks only the new engine,
// and then weakens its metadata lock. The copy reads the newest rows, so it would get the changes
// of concurrent writers twice. This takes a second lock, which keeps those writers out.
Status KeepWritersOut(THD* thd, const TABLE& table);

}  // namespace coldbase::mariadb
