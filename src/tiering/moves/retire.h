// Moving a partition to the cold table. docs/tiering.md explains the steps.
#pragma once

#include <cstdint>

#include "tiering/history/history.h"
#include "tiering/plan/scheme.h"

namespace coldbase::tiering {

// Returns the number of rows. The history must be established, with nothing unfinished.
Result<std::int64_t> RetirePartition(History& history, const Scheme& scheme, const Period& period);

// False if there is no staging table. Needs no cold server.
Result<bool> StageHasRows(History& history);
// Whether the unfinished entry's rows are in the staging table. Needs no cold server.
Result<bool> IsStaged(History& history, const Entry& entry);
// Whether the staging table must have the entry's rows, and the error for when it does not.
bool NeedsStage(const Entry& entry);
Failure StageLost(const History& history, const Entry& entry);
// Goes on from there. Returns the number of rows.
Result<std::int64_t> FinishPartition(History& history, Entry entry);
// Drops the staging table, which must hold nothing that is needed. Needs no cold server.
Status DropStage(History& history);

}  // namespace coldbase::tiering
