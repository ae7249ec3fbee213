// Moving a partition to the cold table. docs/tiering.md explains the steps.
#pragma once

#include <cstdint>

#include "tiering/history/history.h"
#include "tiering/plan/scheme.h"

namespace coldbase::tiering {

// Returns the number of rows. The history must be established, with nothing unfinished.
Result<std::int64_t> RetirePartition(History& history, const Scheme& scheme, const Period& period);

// Goes on with an entry that is staged or stored. Returns the number of rows.
Result<std::int64_t> FinishPartition(History& history, Entry entry);

}  // namespace coldbase::tiering
