// Moving rows to the cold part, from start to end. Clients go on reading and writing throughout.
//
// 1. In one InnoDB snapshot, the mover reads the chosen hot rows and all tombstones.
// 2. It builds a generation that has those rows, and lacks the ones that the tombstones hide, which
//    is called folding them. It reads the new rows back from the store. No reader knows of this
//    generation yet, so a crash here leaves only garbage.
// 3. It adds the rows to the summary and the filter, and waits for the locking statements that may
//    have gone by the old ones. See move_latch.h.
// 4. One InnoDB transaction makes the generation current, deletes the folded tombstones, and
//    deletes each hot row that is still as it was in step 1. A row that has changed or is locked
//    stays hot, and gets a tombstone that hides its copy. This commit is the only step that changes
//    what anybody sees, and a snapshot sees all of it or none.
//
// The mover never waits for a row lock, so it cannot be part of a deadlock.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "table/tiered/tier.h"

namespace coldbase::table {

using OpenForMove = std::function<Result<std::unique_ptr<MoveTransaction>>(MoveTransaction::Mode)>;

struct MoveRequest {
  std::span<const std::string> positions;  // Of the hot rows to move. None occurs twice.
  OpenForMove open;
  std::function<bool()> interrupted;
};

// Returns how many rows have moved. After kLockTimeout, kConflict or kTableChanged, nothing has
// changed, and the caller may try again.
Result<std::uint64_t> MoveToCold(Tier& tier, const MoveRequest& request);

struct AdoptRequest {
  // Passes each row to the function, as a record of the tiered table.
  std::function<Status(const std::function<Status(const Byte* record)>&)> read_rows;
  OpenForMove open;
  std::function<bool()> interrupted;
};

// Adds rows that are in neither tier to the cold part, by the steps of a move. In step 4 it keeps
// writers out, and looks for hot rows with the new rows' unique keys. Fails with kDuplicateKey if
// there is one, and otherwise like MoveToCold. Returns how many rows it has added.
Result<std::uint64_t> Adopt(Tier& tier, const AdoptRequest& request);

// Folds the tombstones, and moves no rows. It does nothing if there are none, unless the generation
// was made by another server, which might collect it.
Status Fold(Tier& tier, Tier::Caller caller, const std::function<bool()>& interrupted);

}  // namespace coldbase::table
