// A lease gives one process at a time the right to write to a store under one server id. The id is
// kept in the data directory, so a copy of the directory has the same id as the original.
//
// Every few seconds the holder renews the lease. It draws a random token, syncs the token to its
// own disk, and then puts it in its row of the store by a conditional write. So the token in the
// store is always one that the holder's data directory has, and a process that starts can tell
// three cases apart:
//
//  - The store has a later token that this directory has never seen. The directory is a snapshot or
//    a backup, and the original has run since. The process may only read.
//  - The store has an earlier token. The store has been restored to an older state.
//  - The store has this directory's token. This is the same server after a restart, or else a
//    snapshot that is only a moment old. Unless the last holder is known to have ended, the process
//    watches the row for the length of the lease. A holder that is alive renews the lease
//    meanwhile, which turns this case into the first.
//
// A holder whose lease has expired writes nothing until it has renewed the lease.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>

#include "db/identity/known_stores.h"
#include "db/identity/lease_row.h"

namespace coldbase::db {

// Thread-safe.
class Lease {
 public:
  enum class State : std::uint8_t { kOwn, kSuperseded, kStoreIsBehind };

  Lease(store::Store& store, const Settings& settings, KnownStores& known, std::uint64_t store_id,
        ServerId server);

  // Compares the store's row with the data directory, and writes nothing.
  Result<State> Inspect(Deadline deadline);
  // Takes or renews the lease, unless it has more than `margin` of its time left.
  Result<State> Hold(Deadline deadline, Deadline::Clock::duration margin = {});
  // Whether Hold has found the lease expired since the last call.
  bool TakeExpiredFlag() { return expired_.exchange(false); }
  // No other process can take the lease before this time. It is in the past if none is held.
  Deadline::Clock::time_point valid_until() const { return valid_until_; }
  // Makes the next Hold ask the store.
  void Invalidate() { valid_until_ = Deadline::Clock::time_point::min(); }
  // Lets the next process start without a wait.
  Status Release(Deadline deadline);

  // Takes the lease whatever token the row has, once no process renews it. `prepare` runs first
  // with the state that was found, and may refuse.
  Status AcquireByForce(Deadline deadline, const std::function<Status(State)>& prepare);

  // As Inspect, but returns kOwn only after any earlier holder must have stopped writing.
  Result<State> AwaitLastHolder(Deadline deadline);
  // Whether the row, as it is now, shows that the last holder is this process or has ended.
  Result<bool> IsUncontested(Deadline deadline);

 private:
  using Version = LeaseRow::Version;

  Result<std::unique_lock<std::timed_mutex>> Lock(Deadline deadline);
  bool HasTimeLeft(Deadline::Clock::duration margin) const;
  State StateOf(const Version& current) const;
  bool IsOwnWrite(const Version& current) const;
  // Whether the process that wrote `current` may still run, so that its lease must expire first.
  bool MustAwaitExpiry(const Version& current) const;
  Result<State> Renew(bool release, Deadline deadline);
  // Returns false if the row is no longer `current`.
  Result<bool> Write(const Version& current, bool release, Deadline deadline);

  const store::Store& store_;
  const Settings& settings_;
  KnownStores& known_;
  const std::uint64_t store_id_;
  std::atomic<Deadline::Clock::time_point> valid_until_ = Deadline::Clock::time_point::min();
  std::atomic<bool> expired_ = false;
  std::mutex errors_mutex_;
  std::optional<Error> last_outage_;  // For callers who time out behind a renewal.
  // Why the store refused the write that followed the last wait for an expiry, if it did.
  std::optional<Error> refusal_after_wait_;

  std::timed_mutex mutex_;
  LeaseRow row_;
  std::optional<Version> written_;  // This process's last write that is known to have landed.
  // A write that failed may still land, so the next attempt repeats the same tag and token.
  std::string next_tag_;
  std::uint64_t next_token_ = 0;
  // The last process to write the lease held the file lock that this process holds, so it has
  // ended.
  const bool same_lock_;
};

}  // namespace coldbase::db
