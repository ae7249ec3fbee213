// The views through which the application reads hot and cold rows together. `t_all` is the union of
// the hot table, `t_moving_rows` (the staging table) and `t_cold_rows` (the visible cold rows).
// When the cold table is on another server, there are no views and these functions do nothing.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tiering/archived_table/archived_table.h"

namespace coldbase::tiering {

// Creates the three views, or updates them to the hot table's columns. No move may be under way.
Status EnsureViews(ArchivedTable& archived);

// Makes `t_moving_rows` show the staging table's rows until the watermark reaches `batch`. With
// nullopt, the view is empty and does not mention the staging table.
Status ShowStage(ArchivedTable& archived, std::optional<std::int64_t> batch);

// Refuses if a view's name is taken by something other than Coldbase's view.
Status CheckViewsAreOurs(ArchivedTable& archived);

// Once a table is tiered, `t_all` shows just the table, and the other two views are empty. They are
// kept for the applications that use them.
Status PointViewsAtTieredTable(Servers& servers, const sql::Table& table);
// If the table has such views, updates them to its columns.
Status RenewViewsOfTieredTable(Servers& servers, const sql::Table& table);

}  // namespace coldbase::tiering
