// `coldbase history setup`, which turns the cold server into a history replica.
#pragma once

#include <optional>
#include <string>

#include "tiering/servers/servers.h"

namespace coldbase::tiering {

// Copies the hot server's tables to the cold server as of one instant, and starts replication from
// that instant. The replica logs in to the primary as the option file `link_file` says, or else as
// the command does. After a kill, run it again.
Status SetUpHistoryReplica(Servers& servers, const std::optional<std::string>& link_file);

}  // namespace coldbase::tiering
