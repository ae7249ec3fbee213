#pragma once

#include "tiering/history/history.h"

namespace coldbase::tiering {

// Makes the ledger and the gate agree with the cold rows, even if either is lost. Refuses where
// that would hide a row or show one twice.
Status Accept(History& history);

}  // namespace coldbase::tiering
