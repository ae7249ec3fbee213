#pragma once

#include "base/result.h"
#include "db/catalog/catalog.h"
#include "db/catalog/operation.h"

namespace coldbase::db {

// Moves `catalog` on by one entry. The writer has checked the entry against this very state, so one
// that does not fit is kCorrupt, and the catalog must then be thrown away.
Status Replay(const JournalEntry& entry, Catalog& catalog);

// Returns the error that Replay would return, and changes nothing. It does not decode rows.
Status CheckReplay(const JournalEntry& entry, const Catalog& catalog);

}  // namespace coldbase::db
