#pragma once

#include <optional>
#include <string>

#include "tiering/site/site.h"

namespace coldbase::tiering {

// Copies the hot server's tables to the cold one as of one instant, and has it replicate from
// there. It logs in as `link_file` says, or else as the command does. After a kill, run it again.
Status SetUpHistory(Site& site, const std::optional<std::string>& link_file);

}  // namespace coldbase::tiering
