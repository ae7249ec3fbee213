// Removing rows because of their age. A wrong clock or a mistyped policy makes every row look old,
// so a removal that reaches much further than a regular run would needs --confirm-expiry.
#pragma once

#include <span>
#include <string>

#include "tiering/due.h"

namespace coldbase::tiering {

// Refuses an expiry that needs --confirm-expiry. Call OpenCold first. This changes nothing.
Status CheckExpiry(ArchivedTable& archived, const TablePolicy& policy, const DueExpiry& due);

// Refuses to move rows by age while the server's time, or --now, is far ahead of this machine's
// clock, unless --confirm-expiry is given. With such a time, even the newest rows would leave the
// application's table.
Status CheckClockBeforeMove(Servers& servers, const TablePolicy& policy);

// Deletes the cold rows that are past `keep_cold`.
Status Expire(ArchivedTable& archived, const TablePolicy& policy, const std::string& time_column);

// For a policy with a table for each period. If the drops need --confirm-expiry, this reports the
// refusal and clears every `past_cold`, so that the run still moves the tables that are due.
Status WithholdUnconfirmedDrops(Servers& servers, const TablePolicy& policy,
                                std::span<PeriodTable> tables);

// With a history replica, rows leave the primary at `keep_hot`. These refuse a purge that needs
// confirming, and accept anything if there is no history replica. `rows` is SQL for the due rows.
Status CheckPartitionPurge(ArchivedTable& archived, const TablePolicy& policy,
                           const Partitions& partitions, std::span<const Period> due);
Status CheckRowPurge(ArchivedTable& archived, const TablePolicy& policy, const std::string& rows);

}  // namespace coldbase::tiering
