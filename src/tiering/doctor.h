// `coldbase doctor`, which checks a setup before the first rotation.
#pragma once

#include <vector>

#include "tiering/finding.h"
#include "tiering/plan/policy.h"
#include "tiering/servers/servers.h"

namespace coldbase::tiering {

// Checks all that a rotation under this policy needs. The policy may have no tables. The only
// change that it makes is a temporary table.
std::vector<Finding> Diagnose(const ServerOptions& options, const Policy& policy);

}  // namespace coldbase::tiering
