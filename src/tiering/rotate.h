// `coldbase rotate` and `coldbase archive`. moves/protocol.h tells the steps of each move.
#pragma once

#include "tiering/plan/policy.h"
#include "tiering/servers/servers.h"

namespace coldbase::tiering {

// Does whatever is due for one [[table]] of a policy. `coldbase archive` calls this with a policy
// that has only a condition.
Status Rotate(Servers& servers, const TablePolicy& listed);

}  // namespace coldbase::tiering
