#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "base/result.h"
#include "db/journal/journal.h"
#include "db/run/run.h"

namespace coldbase::db {

// Hands out run ids, and knows which of those runs this process is still writing. Thread-safe.
class Reservations {
 public:
  Reservations(Journal& journal, const Settings& settings)
      : journal_(journal), settings_(settings) {}

  // Records new ids in the journal. No server's garbage collection then takes the blocks that are
  // about to be written for orphans.
  Result<std::vector<ReservedId>> Reserve(std::size_t count);
  bool InUse(RunId run);

 private:
  Journal& journal_;
  const Settings& settings_;
  std::mutex mutex_;
  std::map<RunId, std::weak_ptr<const void>> leases_;
  std::size_t prune_at_ = 0;
};

// kConflict unless the run may still be published.
Status CheckReserved(const Catalog& catalog, const Run& run);

}  // namespace coldbase::db
