// Taking rows out of the cold table, for a restore or an expiry: steps R1 to R8 of protocol.h.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "tiering/archived_table/archived_table.h"

namespace coldbase::tiering {

struct ColdRemoval {
  LedgerEntry entry;                     // The ledger entry, in the state that it is to end in.
  std::span<const LedgerEntry> batches;  // The batches to take rows from. At least one.
  std::string condition;                 // Chooses rows. It runs in the hot server's time zone.
  bool whole = false;                    // Whether `condition` must match every row.
  // Set for a restore. It runs inside the hot transaction of the commit point, is given an SQL
  // condition for the cold rows, and returns how many it inserted into the hot table.
  std::function<Result<std::int64_t>(const std::string& rows)> receive;
  // Set for an expiry. Each batch's `oldest` is raised to this, so that the next run does not
  // search the batch again.
  std::optional<TimeKey> none_older;
};

// Returns the number of rows removed. If there were none, the ledger gets no entry.
Result<std::int64_t> RemoveColdRows(ArchivedTable& archived, ColdRemoval removal);

// Runs R6 to R8, for a removal that has passed its commit point. `key_ranges` is an SQL condition
// that covers all marked rows.
Status FinishColdRemoval(ArchivedTable& archived, const std::string& key_ranges = "TRUE");
// Undoes a removal that has not passed its commit point. Otherwise it does nothing.
Status RollBackColdRemoval(ArchivedTable& archived, const LedgerEntry& entry);
// Gives every marked row its original batch number again.
Status ClearRemovalMarks(ArchivedTable& archived);

}  // namespace coldbase::tiering
