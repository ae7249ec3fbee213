// To change partitions, MariaDB writes the new definition to a "shadow" .frm and .par file, and
// later puts those in the place of the table's own. It does not notice if writing them fails, as on
// a full disk (mysql_write_frm declares `error` twice). It then deletes the table's own files and
// has nothing to replace them with. These functions stop such a statement in time.
#pragma once

#include "base/result.h"
#include "mariadb/server.h"

namespace coldbase::mariadb {

// Call it as the server locks the table for an ALTER. If the statement only takes partitions away,
// it will fail before it changes anything, unless the shadow files get written.
void RequireShadowFiles(THD* thd, TABLE& table);

// The handlerton's create_partitioning_metadata, which the server calls once it has written both.
int NotePartitionFiles(const char* path, const char* old_path, chf_create_flags action);

// For the other statements, which create a partition after they have tried to write the files.
Status CheckShadowFilesWritten(const THD* thd);

}  // namespace coldbase::mariadb
