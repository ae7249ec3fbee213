// What `rotate` and `archive` do with a tiered table, apart from adding partitions.
#pragma once

#include "tiering/plan/policy.h"
#include "tiering/servers/servers.h"

namespace coldbase::tiering {

// Tiers the table if it is not tiered yet, moves the rows that are due, deletes those that have
// expired, and shrinks the emptied partitions. A replica leaves the deletion to its primary.
Status RotateTieredTable(Servers& servers, const TablePolicy& policy);

}  // namespace coldbase::tiering
