// Decides whether this server may use its store, and whether it may change it.
//
// A server refuses to open a store that has gone back in time, one that another server made, and a
// new one while it has tables elsewhere. It opens the store for reading only if its data directory
// is a copy, or if another process has its lease. A takeover ends any of these states.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "db/catalog/catalog.h"
#include "db/identity/known_stores.h"
#include "db/identity/lease.h"
#include "db/journal/root.h"
#include "db/local/local_state.h"

namespace coldbase::db {

// Reads the server's identity from `local_file`, or makes a new one. That is also done for a copy
// that has been told to be a new server, or that starts read-only and has no work left to finish.
Result<std::unique_ptr<LocalFile>> OpenIdentity(const std::filesystem::path& local_file,
                                                const Settings& settings, KnownStores& known,
                                                bool has_prepared);

// Thread-safe, but only the journal's current writer calls the first three methods.
class Ownership {
 public:
  Ownership(store::Store& store, const Settings& settings, LocalFile& file,
            std::unique_ptr<KnownStores> known);

  // Gives the store's root, after making the store if that is allowed.
  Result<Root> OpenStore(Deadline deadline);
  // For the state that was then loaded, before anybody sees it.
  Status CheckLoaded(const Catalog& catalog, Deadline deadline);
  // For each later state.
  void Remember(const Catalog& catalog);

  // Succeeds if the server may write and delete now. It asks the store only if the lease has run
  // out. Needs an open store, as do the methods below.
  Status CheckMayWrite(Deadline deadline) { return HoldLease(deadline, {}); }
  // Whether the lease had run out at some time since the last call.
  bool TakeLapse() { return lease_ && lease_->TakeLapse(); }
  // As CheckMayWrite, by a conditional write. That also shows that the store is still the one last
  // seen.
  Status Confirm(Deadline deadline);
  // Renews the lease if that is due.
  Status Heartbeat();
  // For a sign that another process may have this server's identity.
  void Invalidate();
  Status Release(Deadline deadline);
  // For a store that takes no write, so that no lease can be held: whether this is its only server.
  Result<bool> IsSoleOwner(Deadline deadline);

  // What a takeover would have to overcome. No network.
  std::optional<Error> problem() const;
  // Whether this server is a copy of the store's owner, and so may only read.
  bool only_reads() const { return only_reads_; }

  // While this is set, opening accepts the store as it is.
  void set_taking_over(bool on) { taking_over_ = on; }
  // Makes this data directory the owner. If the store has gone on without it, `when_outdated` runs
  // first, and may refuse.
  Status TakeOver(Deadline deadline, const std::function<Status()>& when_outdated);
  // Makes it a new server from its next start.
  Status DiscardIdentity();

 private:
  Result<Root> FindOrCreateRoot(Deadline deadline);
  Result<Root> ReplaceCreator(const Root& root, Deadline deadline);
  Status HoldLease(Deadline deadline, Deadline::Clock::duration margin);
  Status Report(Lease::State lease_state);
  Failure Refuse(ErrorCode code, std::string message);
  Failure RefuseCopy();
  void ClearProblem();

  store::Store& store_;
  const Settings& settings_;
  LocalFile& file_;
  const std::unique_ptr<KnownStores> known_;
  const ServerId server_;

  // These are fixed once the store is open. There is no lease on a store that only this data
  // directory can reach, nor for a command or a server that never writes.
  std::uint64_t store_id_ = 0;
  std::unique_ptr<Lease> lease_;

  std::atomic<bool> accepted_older_store_ = false;
  std::atomic<bool> copied_ = false;
  std::atomic<bool> only_reads_ = false;
  std::atomic<bool> taking_over_ = false;
  std::atomic<bool> has_problem_ = false;
  mutable std::mutex mutex_;
  std::optional<Error> problem_;
};

}  // namespace coldbase::db
