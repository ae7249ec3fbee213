#pragma once

#include "base/result.h"

namespace coldbase::engine {

// To finish a crashed ALTER of a partitioned table, MariaDB drops the original and renames
// the new .frm file, but asks the old engine to rename the copy. The copy's partitions and their
// list, the .par file, then keep their temporary name. This renames them.
//
// It is for the end of the server's DDL recovery.
Status FinishPartitionedAlters();

}  // namespace coldbase::engine
