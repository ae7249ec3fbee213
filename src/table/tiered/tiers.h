// All the tiers of one server, and their background work.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "table/tiered/cold_locks.h"
#include "table/tiered/tier.h"

namespace coldbase::table {

// Thread-safe. Both arguments must outlive it and its tiers.
class Tiers {
 public:
  Tiers(db::Database& database, TierServices& services)
      : database_(database), services_(services) {}

  // Records a new tier with no cold rows. The side table must exist. Does not use the network.
  Result<db::TierId> Create();
  Result<std::shared_ptr<Tier>> Open(db::TierId id);
  // Whether a tier has been opened since the server started.
  bool in_use() const;
  ColdLocks& locks() { return locks_; }

  // Folds tombstones, and deletes the generations and side rows that nothing needs any more. Call
  // it every few seconds, from one thread.
  Status RunMaintenance(const std::function<bool()>& interrupted);

 private:
  struct LastFold {
    std::uint64_t tombstones_written = 0;
    // The first fold comes soon, because tombstones from before the start have not been counted.
    Deadline next = Deadline::After(std::chrono::minutes(1));
  };

  Status FoldIfDue(Tier& tier, const std::function<bool()>& interrupted);
  Status ReplaceOthersGeneration(db::TierId id, const TierState& state);
  Status DeleteUnusedRows(db::TierId id, const std::function<bool()>& interrupted);
  Result<std::map<db::TierId, TierState>> ReadStates();

  db::Database& database_;
  TierServices& services_;
  ColdLocks locks_;
  std::map<db::TierId, LastFold> last_folds_;
  std::map<db::TierId, Deadline> next_replacements_;

  mutable std::mutex mutex_;  // Guards the member below.
  std::map<db::TierId, std::shared_ptr<Tier>> tiers_;
};

}  // namespace coldbase::table
