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
  // The stored table that has those rows. The layout is null unless that is a PACKED table.
  db::TableRef source;
  std::shared_ptr<const Layout> source_layout;
  // Runs in the transaction of step 4, so that a snapshot sees its changes together with the rows.
  std::function<Status(MoveTransaction&)> change_with_rows;
  OpenForMove open;
  std::function<bool()> interrupted;
};

// Adds rows that are in neither tier to the cold part, by the steps of a move. If the table has had
// no cold rows, and the source's runs can serve as its own, step 2 shares them and writes no row.
// In step 4 it keeps writers out, and looks for hot rows with the new rows' unique keys. Fails with
// kDuplicateKey if there is one, and otherwise like MoveToCold. Returns how many rows it has added.
Result<std::uint64_t> Adopt(Tier& tier, const AdoptRequest& request);

// Replaces the current generation with one of this server's that has the same runs. It is for a
// generation that another server might collect. The table need not be open.
Status MakeOwnGeneration(Tier& tier);

// Folds the tombstones, and moves no rows. It does nothing if there are none.
Status Fold(Tier& tier, Tier::Caller caller, const std::function<bool()>& interrupted);

}  // namespace coldbase::table
