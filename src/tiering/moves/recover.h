// What a run does before it starts a move: recovery (steps V1 to V4 of protocol.h) and setup.
#pragma once

#include "tiering/archived_table/archived_table.h"

namespace coldbase::tiering {

// Finishes or rolls back the move that an earlier run left unfinished. Call OpenCold first.
Status RecoverUnfinishedMoves(ArchivedTable& archived);

// Recovers, and then creates or updates the ledger, the watermark, the cold table and the views.
// Afterwards no move is unfinished.
Status PrepareArchive(ArchivedTable& archived, const ColdDesign& design,
                      const std::string& time_column);

}  // namespace coldbase::tiering
