// The staging table, which holds a partition's rows on their way out. None of this needs the cold
// server.
#pragma once

#include "tiering/history/history.h"

namespace coldbase::tiering {

// Makes it empty, and has the views show its rows until the gate reaches the entry.
Status MakeStage(History& history, const Entry& entry);

// False if there is no staging table.
Result<bool> StageHasRows(History& history);
// Whether the unfinished entry's rows are in the staging table.
Result<bool> IsStaged(History& history, const Entry& entry);
// Whether the staging table must have the entry's rows, and the error for when it does not.
bool NeedsStage(const Entry& entry);
Failure StageLost(const History& history, const Entry& entry);

// It must hold nothing that is needed.
Status DropStage(History& history);

}  // namespace coldbase::tiering
