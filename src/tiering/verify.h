// `coldbase verify`.
#pragma once

#include "tiering/plan/policy.h"
#include "tiering/servers/servers.h"

namespace coldbase::tiering {

// Checks the cold table's blocks, and reads every cold row and compares it with the ledger. With
// `accept`, the ledger is made to agree with the rows instead. A tiered table is compared with the
// checksum that the engine keeps.
Status Verify(Servers& servers, const TablePolicy& policy, bool accept);

}  // namespace coldbase::tiering
