// The right to act as one server in one store, which only one process has at a time.
//
// Every few seconds the holder draws a token, syncs it to its own disk, and then puts it in its row
// of the store by a conditional write. So the store's token is always one that the holder's data
// directory has, and a process that starts can tell three cases apart:
//
//  - The store has a later token that it has never seen. Its directory is a snapshot or a backup,
//    and the original has gone on since. It may only read.
//  - The store has an earlier token. The store has been put back in time.
//  - The store has its token. It is the same server after a restart, or else a snapshot that is
//    only a moment old. Unless the last holder is known to have ended, it watches the row for the
//    length of the lease. A holder that is alive renews meanwhile, which turns this into the first
//    case.
//
// A holder that could not renew for the length of the lease writes nothing until it has.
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
  // Whether Hold has found the lease run out since the last call.
  bool TakeLapse() { return lapsed_.exchange(false); }
  // Makes the next Hold ask the store.
  void Invalidate() { valid_until_ = Deadline::Clock::time_point::min(); }
  // Lets the next process start without a wait.
  Status Release(Deadline deadline);

  // Takes the lease whatever the row says, once no process renews it. `prepare` is told how things
  // stood, and may refuse.
  Status Seize(Deadline deadline, const std::function<Status(State)>& prepare);

  // Whether the last holder is this process, or is known to have ended, by the row as it is now.
  Result<bool> IsUncontested(Deadline deadline);

 private:
  using Version = LeaseRow::Version;

  Result<std::unique_lock<std::timed_mutex>> Lock(Deadline deadline);
  bool HasTimeLeft(Deadline::Clock::duration margin) const;
  State StateOf(const Version& current) const;
  bool IsOwnWrite(const Version& current) const;
  // Whether the process that wrote `current` may still run, so that its lease must expire first.
  bool MustWatch(const Version& current) const;
  Result<State> Renew(bool release, Deadline deadline);
  // False if the row is no longer `current`.
  Result<bool> Write(const Version& current, bool release, Deadline deadline);

  const store::Store& store_;
  const Settings& settings_;
  KnownStores& known_;
  const std::uint64_t store_id_;
  std::atomic<Deadline::Clock::time_point> valid_until_ = Deadline::Clock::time_point::min();
  std::atomic<bool> lapsed_ = false;
  std::mutex errors_mutex_;
  std::optional<Error> last_outage_;  // For callers who time out behind a renewal.
  std::optional<Error> refusal_after_watch_;

  std::timed_mutex mutex_;
  LeaseRow row_;
  std::optional<Version> written_;  // This process's last write that is known to have landed.
  // The next write keeps its tag and token through failures, since any of the tries may land.
  std::string next_tag_;
  std::uint64_t next_token_ = 0;
  const bool same_lock_;  // The last process to write the lease held the file lock that this holds.
};

}  // namespace coldbase::db
