// `coldbase history check`.
#pragma once

#include <vector>

#include "tiering/finding.h"
#include "tiering/servers/servers.h"

namespace coldbase::tiering {

// Checks that the cold server works as a history replica of the hot server. Changes nothing.
std::vector<Finding> CheckHistoryReplica(Servers& servers);

}  // namespace coldbase::tiering
