// Server bug: a partition change goes on after its new definition could not be written.
//
// Server:    It writes the new definition to a "shadow" .frm and .par file, and later puts those in
//            the place of the table's own. It does not notice if the write fails, as on a full
//            disk. It then deletes the table's own files, and has nothing to replace them with.
// Versions:  10.11 and 11.8.
// Source:    mysql_write_frm in sql/sql_table.cc, which declares `error` twice.
// Remedy:    Fail the statement before it changes anything, unless both files have been written.
// Tested by: tests/sql/test_full_disk_ddl.py
#pragma once

#include "base/result.h"
#include "mariadb/server.h"

namespace coldbase::mariadb {

// Call this as the server locks the table for an ALTER. A statement that only takes partitions away
// will then fail before it changes anything, unless the shadow files get written.
void RequireShadowFiles(THD* thd, TABLE& table);

// Call this from the handlerton's create_partitioning_metadata, once the server has written both.
void NoteShadowFilesWritten();

// For the other statements, which create a partition after they have tried to write the files.
Status CheckShadowFilesWritten(const THD* thd);

}  // namespace coldbase::mariadb
