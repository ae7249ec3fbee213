#pragma once

#include <atomic>
#include <cstdint>

#include "db/journal/storage.h"

namespace coldbase::db {

// Gives the space of unneeded blocks back. A run's blocks are deleted only once the journal has
// stopped naming it, and from then on nothing can publish it. For one thread at a time.
class Collector {
 public:
  explicit Collector(Storage& storage) : storage_(storage) {}

  // Renews the reservations that are in use here. Gives up idle ones, and the dropped tables and
  // retired runs that have had their time, and deletes their blocks. No network if there is nothing
  // to do.
  Status Reclaim();

  // Deletes blocks that nothing names: what a crash or a late write left behind. It makes one
  // request for each run in the store.
  Status Sweep();

  // Drops the temporary tables that an earlier run of this server left.
  Status DropAbandonedTables();

  std::uint64_t reclaimed_runs() const { return reclaimed_runs_; }

 private:
  Operations Plan(const Catalog& catalog);

  Storage& storage_;
  std::atomic<std::uint64_t> reclaimed_runs_ = 0;
};

}  // namespace coldbase::db
