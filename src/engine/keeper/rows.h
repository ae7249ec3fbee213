// What a history replica does with its primary's row events.
#pragma once

#include "base/result.h"
#include "engine/server.h"

namespace coldbase::engine {

// Whether it is a replication thread of a history replica.
bool KeepsRows(const THD* thd);
// Whether the row that it is deleting stays.
bool KeepsDeletedRow(const THD* thd, const TABLE_SHARE& table);
// In place of a duplicate key, which some settings would have the server overwrite or ignore.
Failure KeyUsedAgain(TABLE& table, uint key);

}  // namespace coldbase::engine
