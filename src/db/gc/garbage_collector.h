// Deletes the blocks that no table needs.
//
// The catalog lists most garbage itself, and Reclaim deletes that:
//
// 1. An entry reserves a run's id before its first block is written. The run is pending until an
//    entry publishes it, and its writer renews the reservation meanwhile. So a crash of the writer
//    leaves blocks that the catalog still names.
// 2. A run becomes obsolete when it is replaced, or when the retention of its dropped table ends.
// 3. The garbage is retained while somebody may need it. An obsolete run stays for the reclaim
//    delay, and while a local snapshot has it. Another server's pending run stays until its
//    reservation expires. This server's pending run stays while it is in use. A prepared
//    transaction's runs always stay. A crash can only lengthen these times (retention_timers.h).
// 4. The collector reads the journal and confirms its lease. If the store has been put back to an
//    older copy, what this server regards as garbage may be in use there.
// 5. A ForgetRun entry removes the run from the catalog, after which nothing can publish it. This
//    must precede the deletion. A RegionServer that has lost its regions may answer a read with old
//    data, but cannot complete a write, so only a conditional write proves that the state was the
//    newest.
// 6. The run's blocks are deleted. A crash before that is complete leaves orphans.
//
// An orphan is a block that neither the catalog nor the root names, and Sweep deletes those:
//
// 1. It lists the owners of the store's blocks, and only then reads the journal. Every listed run
//    was reserved earlier, so the state either names the run or has forgotten it for good.
// 2. It keeps each orphan for the orphan retention. A crash or a late write leaves orphans, but so
//    does a journal that was put back in time, and then they may be the only copy of some rows.
// 3. It goes on with steps 4 to 6 above. After a crash, the next sweep finds what is left.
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

  // Renews the reservations that this server is using. Ends the dropped tables, and forgets and
  // deletes the runs, whose retention is over. Does not use the network if there is nothing to do.
  Status Reclaim();

  // Looks for orphans, and deletes those whose retention is over. It makes one request for each run
  // in the store.
  Status Sweep();
  bool SweepIsDue() const;

  // The one exception to step 5, for a store that is too full to take an entry and has no other
  // server. Deletes the blocks of the obsolete runs and dropped tables whose retention is over, and
  // of the tables in `dropped`, whose drop is final but not in the journal yet.
  Status DeleteWithoutEntry(std::span<const TableId> dropped);

  // Drops the temporary tables that this server left behind before a restart.
  Status DropAbandonedTables();

  // A timer that is not saved only delays a deletion, so a failure is ignored.
  void SaveTimers();

  std::uint64_t reclaimed_runs() const { return reclaimed_runs_; }

 private:
  // Returns the renewals, the ends of drops and the ForgetRun operations that are due.
  Operations Plan(const Catalog& catalog);
  Status ConfirmStore();
  Status DeleteForgotten(const Catalog& catalog);
  Status ForgetOrphans(std::span<const RunId> orphans);

  Journal& journal_;
  RunStore& runs_;
  const Settings& settings_;
  Ownership& ownership_;
  RetentionTimers timers_;
  // Runs that an entry may have forgotten, and whose blocks have not been deleted yet.
  std::set<RunId> being_forgotten_;
  // Runs whose blocks DeleteWithoutEntry has deleted, and which the journal still names.
  std::set<RunId> deleted_early_;
  Deadline next_save_{Deadline::Clock::now()};
  Deadline next_sweep_{Deadline::Clock::now()};
  std::uint64_t retention_of_last_sweep_ = 0;
  std::atomic<std::uint64_t> reclaimed_runs_ = 0;
};

}  // namespace coldbase::db
