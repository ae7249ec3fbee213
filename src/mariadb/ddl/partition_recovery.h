#pragma once

#include "base/result.h"

namespace coldbase::mariadb {

// For each rename in the server's DDL recovery, which may take a partitioned table for a plain one.
Status RenamePartitionsToo(const char* from_path, const char* to_path);

// To finish a crashed ALTER of a partitioned table, MariaDB drops the original and renames
// the new .frm file, but asks the old engine to rename the copy. The copy's partitions and their
// list, the .par file, then keep their temporary name. This renames them.
//
// It is for the end of the server's DDL recovery.
Status FinishPartitionedAlters();

// To undo a crashed CREATE of a partitioned table, MariaDB asks the engine to drop it as if it had
// no partitions. This drops those that the CREATE made, and the .par file. It is for the same
// moment.
Status UndoPartitionedCreates();

}  // namespace coldbase::mariadb
