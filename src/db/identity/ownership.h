// Decides whether this server may use its store, and whether it may change it.
//
// A server refuses to open a store that has gone back in time, one that another server made, and a
// new one while it has tables elsewhere. It opens the store for reading only if its data directory
// is a copy, or if another process has its lease. A takeover ends any of these states.
//
// A store in an older format is upgraded here if this server is its only user. Otherwise the server
// refuses to open it until `coldbase store upgrade` has been run.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string_view>

#include "db/catalog/catalog.h"
#include "db/identity/known_stores.h"
#include "db/identity/lease.h"
#include "db/journal/root.h"
#include "db/local/local_state.h"

namespace coldbase::db {

// Reads the server's id from `local_file`, or makes a new id if there is no file. A copied data
// directory also gets a new id, if it was told to discard its identity, or if it starts read-only
// and has no prepared transactions or queued DDL to finish.
Result<std::unique_ptr<LocalFile>> OpenIdentity(const std::filesystem::path& local_file,
                                                const Settings& settings, KnownStores& known,
                                                bool has_prepared);

// Thread-safe, but only the leader of the journal's queue calls the first three methods.
class Ownership {
 public:
  Ownership(store::Store& store, const Settings& settings, LocalFile& file,
            std::unique_ptr<KnownStores> known);

  // Returns the store's root, after creating or upgrading the store if that is needed and allowed.
  Result<Root> OpenStore(Deadline deadline);
  // Checks the first catalog that is loaded from the store, before anybody sees it.
  Status CheckLoaded(const Catalog& catalog, Deadline deadline);
  // Records on the local disk how far the journal has got.
  void RecordPosition(const Catalog& catalog);

  // Succeeds if the server may write and delete now. It asks the store only if the lease has run
  // out. Needs an open store, as do the methods below.
  Status CheckMayWrite(Deadline deadline) { return HoldLease(deadline, {}); }
  // Whether the lease has been found expired since the last call.
  bool TakeLeaseExpiredFlag() { return lease_ && lease_->TakeExpiredFlag(); }
  // Until this time, no other process can write under this server's id. No network.
  Deadline::Clock::time_point LeaseEnd() const {
    return lease_ ? lease_->valid_until() : Deadline::Clock::time_point::min();
  }
  // As CheckMayWrite, but always renews the lease. That conditional write also proves that the
  // store has not been restored to an older state since the last renewal.
  Status Confirm(Deadline deadline);
  // Renews the lease if that is due.
  Status Heartbeat();
  // Makes the next check ask the store. It is called on a sign that another process has this id.
  void Invalidate();
  Status Release(Deadline deadline);
  // Whether this is the store's only server. It writes nothing, so it works on a full store, where
  // no lease can be held.
  Result<bool> IsSoleOwner(Deadline deadline);

  // Why this server may not open or change its store, if it may not. No network.
  std::optional<Error> problem() const;
  // Whether this server is a copy of the store's owner, and so may only read.
  bool only_reads() const { return only_reads_; }

  // While this is set, opening accepts the store as it is.
  void set_taking_over(bool on) { taking_over_ = on; }
  // Makes this data directory the owner. If the store has gone on without it, `if_superseded` runs
  // first, and may refuse.
  Status TakeOver(Deadline deadline, const std::function<Status()>& if_superseded);
  // Makes this copy a new server, with an id of its own, from its next start.
  Status DiscardIdentity();

 private:
  Result<Root> FindOrCreateRoot(Deadline deadline);
  Result<std::optional<Root>> ReadOlderRoot(Deadline deadline);
  Status UpgradeStore(const Root& root, Deadline deadline);
  Result<Root> ReplaceCreator(const Root& root, Deadline deadline);
  Status HoldLease(Deadline deadline, Deadline::Clock::duration margin);
  Status ApplyLeaseState(Lease::State lease_state);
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

  // These are used only while the store is in an older format.
  std::unique_ptr<Lease> lease_before_upgrade_;
  std::string_view upgrade_obstacle_;

  std::atomic<bool> accepted_older_store_ = false;
  std::atomic<bool> copied_ = false;
  std::atomic<bool> only_reads_ = false;
  std::atomic<bool> taking_over_ = false;
  std::atomic<bool> has_problem_ = false;
  mutable std::mutex mutex_;
  std::optional<Error> problem_;
};

}  // namespace coldbase::db
