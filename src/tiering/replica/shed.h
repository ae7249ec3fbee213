// Removing rows from a primary whose history replica has them. docs/history.md explains the steps.
#pragma once

#include <cstdint>
#include <string>

#include "tiering/moves/archive.h"

namespace coldbase::tiering {

// Comes first. Checks the replica, and finishes a partition that an earlier run left staged.
Status PrepareToShed(History& history);

// Returns the number of rows.
Result<std::int64_t> ShedPartition(History& history, const std::string& partition);
Result<Archived> ShedRows(History& history, const RowChoice& choice);

}  // namespace coldbase::tiering
