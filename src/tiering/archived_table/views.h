// The views through which the application reads hot and cold rows together. `t_all` is the union of
// the hot table, `t_moving_rows` (the staging table) and `t_cold_rows` (the visible cold rows).
// When the cold table is on another server, there are no views and these functions do nothing.
#pragma once

#include <cstdint>
#include <optional>

#include "tiering/archived_table/archived_table.h"

namespace coldbase::tiering {

// Creates the three views, or updates them to the hot table's columns. No move may be under way.
Status EnsureViews(ArchivedTable& archived);

// Makes `t_moving_rows` show the staging table's rows until the watermark reaches `batch`. With
// nullopt, the view is empty and does not mention the staging table.
Status ShowStage(ArchivedTable& archived, std::optional<std::int64_t> batch);

}  // namespace coldbase::tiering
