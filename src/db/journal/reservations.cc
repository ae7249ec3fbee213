#include "db/journal/reservations.h"

#include "base/random.h"

namespace coldbase::db {

Result<std::vector<ReservedId>> Reservations::Reserve(std::size_t count) {
  std::vector<ReservedId> reserved(count);
  Operations operations;
  {
    const std::scoped_lock lock(mutex_);
    if (leases_.size() >= prune_at_) {
      std::erase_if(leases_, [](const auto& lease) { return lease.second.expired(); });
      prune_at_ = 2 * leases_.size() + 16;
    }
    for (ReservedId& run : reserved) {
      run = {RandomId(), std::make_shared<char>()};
      leases_[run.id] = run.lease;
      operations.emplace_back(ReserveRun{run.id});
    }
  }
  const auto reserve = [&](const Catalog& /*catalog*/) -> Result<Operations> { return operations; };
  // If the entry lands after this call has failed, garbage collection releases the unused ids.
  CB_TRY(journal_.SubmitHarmless({reserve, 0}, settings_.NewDeadline()));
  return reserved;
}

bool Reservations::InUse(RunId run) {
  const std::scoped_lock lock(mutex_);
  const auto found = leases_.find(run);
  return found != leases_.end() && !found->second.expired();
}

Status CheckReserved(const Catalog& catalog, const Run& run) {
  if (catalog.IsReserved(run.id)) return {};
  return Fail(ErrorCode::kConflict,
              "another server took this one for dead and reclaimed its unfinished writes; retry "
              "the transaction");
}

}  // namespace coldbase::db
