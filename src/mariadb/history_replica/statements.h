// What a history replica does with each of its primary's statements. docs/history.md has the list.
#pragma once

#include "base/result.h"

namespace coldbase::mariadb {

// Call once, as the server starts. After a failure, replication could remove kept rows.
Status KeepHistory();

}  // namespace coldbase::mariadb
