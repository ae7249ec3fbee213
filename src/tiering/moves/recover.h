#pragma once

#include "tiering/history/history.h"

namespace coldbase::tiering {

// Finishes or undoes whatever an earlier run left, going by what the servers hold. Needs OpenCold.
Status Recover(History& history);

// Readies the history for moves: recovers, and makes or updates the cold table and the views.
Status Prepare(History& history, const ColdDesign& design, const std::string& time_column);

}  // namespace coldbase::tiering
