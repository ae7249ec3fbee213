// The views that join a hot table to its history. There are none across two servers.
#pragma once

#include <cstdint>
#include <optional>

#include "tiering/history/history.h"

namespace coldbase::tiering {

// Makes the three views, or gives them the hot table's columns. No move may be under way.
Status EnsureViews(History& history);

// Has the staging table's rows shown until the gate reaches `batch`. Nullopt leaves that table out.
Status ShowStage(History& history, std::optional<std::int64_t> batch);

}  // namespace coldbase::tiering
