// Removing rows because of their age, from cold tables and from the primary of a history replica.
#pragma once

#include <span>
#include <string>

#include "tiering/due.h"

namespace coldbase::tiering {

// Refuses an expiry that needs --confirm-expiry. Call OpenCold first. This changes nothing.
Status CheckExpiry(ArchivedTable& archived, const TablePolicy& policy, const DueExpiry& due);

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
