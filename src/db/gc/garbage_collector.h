// Garbage collection: gives the space of unneeded blocks back.
//
// The journal explains most garbage: a run that was replaced, dropped or never published. After its
// retention an entry forgets the run, from then on nothing can publish it, and its blocks go.
//
// A block that the journal does not name at all is an orphan. A crash or a late write leaves some,
// but so does a journal that was put back in time, and then they may be the only copy of rows. So
// orphans are kept for days, and are forgotten by an entry too.
//
// A RegionServer that has lost its regions may still answer a read with old data, but it cannot
// complete a write. So deleting follows a conditional write, and never a read alone.
#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <set>
#include <span>

#include "db/gc/retention_timers.h"
#include "db/identity/ownership.h"
#include "db/journal/run_store.h"

namespace coldbase::db {

// For one thread at a time.
class GarbageCollector {
 public:
  GarbageCollector(Journal& journal, RunStore& runs, Ownership& ownership,
                   std::filesystem::path timers_file)
      : journal_(journal),
        runs_(runs),
        settings_(runs.settings()),
        ownership_(ownership),
        timers_(std::move(timers_file)) {}

  // Renews the reservations that are in use here. Gives up idle ones, and the dropped tables and
  // retired runs that have had their time, and deletes their blocks. No network if there is nothing
  // to do.
  Status Reclaim();

  // Looks for orphans, and deletes those that have had their time. It makes one request for each
  // run in the store.
  Status Sweep();
  bool SweepIsDue() const;

  // For a store that refuses entries, and has no other server. Deletes the blocks that Reclaim
  // would, and those of these tables, whose drop is final but not in the journal yet.
  Status DeleteWithoutEntry(std::span<const TableId> dropped);

  // Drops the temporary tables that an earlier run of this server left.
  Status DropAbandonedTables();

  // What is not saved only delays a deletion, so a failure is no error.
  void SaveTimers();

  std::uint64_t reclaimed_runs() const { return reclaimed_runs_; }

 private:
  Operations Plan(const Catalog& catalog);
  Status ConfirmStore();
  Status DeleteForgotten(const Catalog& catalog);
  Status ForgetOrphans(std::span<const RunId> orphans);

  Journal& journal_;
  RunStore& runs_;
  const Settings& settings_;
  Ownership& ownership_;
  RetentionTimers timers_;
  std::set<RunId> being_forgotten_;  // An entry may have forgotten them, and they may have blocks.
  std::set<RunId> deleted_early_;    // Their blocks are gone, and the journal still names them.
  Deadline next_save_{Deadline::Clock::now()};
  Deadline next_sweep_{Deadline::Clock::now()};
  std::uint64_t retention_of_last_sweep_ = 0;
  std::atomic<std::uint64_t> reclaimed_runs_ = 0;
};

}  // namespace coldbase::db
