// The journal is the one ordered log of a store. Every commit, DDL step, compaction and reservation
// is an operation in a journal entry, and every server replays all entries into its catalog.
//
// An append goes through these steps:
//
//  1. The caller joins a queue. The first caller in the queue becomes the leader, and only the
//     leader changes this server's catalog.
//  2. Group commit: the leader takes the row changes that wait behind it into its group. It first
//     waits up to 3 ms for as many as there were last time. Any other request is a group of its
//     own.
//  3. The leader asks each proposal for its operations, given the catalog after entry n. Every
//     check is made here, so replaying an entry decides nothing. An entry that cannot be replayed
//     would stop every server for good, so any entry but a group of row changes is first tried on
//     a copy of the catalog.
//  4. It makes sure that this server holds its lease, and that a checkpoint covers the entry in the
//     next slot. It then writes entry n + 1 there by a conditional write. That is the commit point
//     for the whole group.
//  5. If the write succeeded, the leader applies the entry, publishes the new catalog and wakes its
//     group. If another server wrote n + 1 first, the leader replays the new entries and goes back
//     to step 3.
//  6. If the write got no answer, the leader repeats it until the deadline. After that the entry is
//     in doubt, and the group is told kUnknownOutcome. The next leader repeats the same write until
//     it has an answer, before it serves any read or write. So no later result can contradict the
//     entry's fate.
//
// A reader asks the store for the number of the last entry, which is one request. It joins the
// queue only if there are entries that this server has yet to replay. A server that has the
// store to itself saves even that request, and other writers may have to wait for it before step 4.
// See read_lease.h.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "base/result.h"
#include "db/catalog/catalog.h"
#include "db/catalog/operation.h"
#include "db/journal/read_lease.h"
#include "db/journal/ring.h"
#include "db/settings.h"
#include "store/store.h"

namespace coldbase::db {

// Something to append to the journal.
struct Proposal {
  // Returns the operations, or an error, given the state just before the entry. It may run more
  // than once and on another thread, and must not use the journal. If it returns no operations,
  // nothing is appended.
  std::function<Result<Operations>(const Catalog&)> decide;
  // The size of the change, if it may join a group commit. The proposals of a group do not see each
  // other, so this is only for changes that row locks already keep apart.
  std::optional<std::size_t> shareable_bytes;
  // An entry is appended even if there are no operations.
  bool allow_empty = false;
};

// This server's replay of the journal, and its way to append. It connects when first used, and
// again after any failure. Thread-safe.
class Journal {
 public:
  struct Observer {
    // These two run once, before the journal serves anything. `open_store` finds or makes the
    // store, and `check_loaded` may refuse what it holds. After an error the next use runs both
    // again.
    std::function<Result<Root>(Deadline)> open_store;
    std::function<Status(const Catalog&)> check_loaded;
    // Runs before each attempt to write an entry, and may refuse it. Returns true if the server's
    // lease has expired at some time since the last call.
    std::function<Result<bool>(Deadline)> check_may_write;
    // Until when no other process can write under this server's id.
    std::function<Deadline::Clock::time_point()> identity_lease_end;
    // This state is about to become Current().
    std::function<void(const Catalog&)> advancing;
    // Current() now includes an entry that another server wrote, or that was in doubt here. The
    // entry is null after a reload from the checkpoint, which may skip any number of entries.
    std::function<void(const JournalEntry*, const Catalog&)> changed_elsewhere;
  };

  Journal(store::Store& store, const Settings& settings, ServerId server, Observer observer);

  ServerId server() const { return server_; }
  SessionId session() const { return session_; }
  // The store must be open, so that Current() is not null.
  std::uint64_t store_id() const { return ring_->store_id(); }

  // The newest state that this server has seen; null before the first success. No network.
  Snapshot Current() const;
  // A state that has every entry acknowledged, on any server, before the call.
  Result<Snapshot> Sync(Deadline deadline);
  // Such a state, if the read lease vouches for Current(), and otherwise null. No network.
  Snapshot CurrentUnderReadLease();
  // Claims the read lease or starts a new term, if that is due.
  Status RenewReadLease(Deadline deadline);
  // Appends the proposal, and returns a state that includes it. After kUnknownOutcome the entry may
  // or may not have been written. After any other error it has not.
  Result<Snapshot> Submit(const Proposal& proposal, Deadline deadline);
  // For an entry that does no harm if it lands after all: an unknown outcome is a plain failure.
  Result<Snapshot> SubmitHarmless(const Proposal& proposal, Deadline deadline);

  bool CheckpointIsDue() const;
  // Whether the checkpoint lacks an entry that this server wrote. If the store loses its newest
  // slots, the journal just looks shorter. Only a checkpoint that covers them makes the loss show.
  bool HasUncoveredWrites() const { return last_written_ > covered_; }
  // The store must be open, so that Current() is not null.
  Status Checkpoint();

  std::uint64_t entries_written() const { return entries_written_; }

 private:
  struct Request {
    const Proposal* proposal = nullptr;  // Null for a request that only catches up.
    Deadline deadline;
    std::optional<Error> error;
    bool taken = false;  // A leader has taken it into a group.
    bool done = false;
    // The leader notifies this after unlocking, when the request may already have been destroyed.
    std::shared_ptr<std::condition_variable> woken = std::make_shared<std::condition_variable>();

    bool shareable() const { return proposal != nullptr && proposal->shareable_bytes; }
  };

  Result<Snapshot> ReadToEnd(const Catalog& seen, Deadline deadline);
  Result<Snapshot> Enqueue(const Proposal* proposal, Deadline deadline);
  void LeadGroup(Request& leader, std::unique_lock<std::mutex>& lock);
  bool GroupIsComplete() const;
  std::vector<Request*> TakeGroup();
  void WakeNextLeader();
  Status ProcessGroup(std::span<Request* const> group);
  Failure QueueTimeoutError() const;

  // Only the leader calls these.
  Status Open(Deadline deadline);
  Status ResolveInDoubtWrite(Deadline deadline);
  Status CatchUp(Deadline deadline);
  Status Reload();
  Result<bool> ReloadOlderFormat();
  Status InstallReloaded(const Catalog& catalog, bool from_older_format);
  Result<bool> ReplayThrough(std::uint64_t last, Catalog& catalog, bool publish);
  Result<bool> AppendAfterReadLease(Operations operations, bool changes_only_rows,
                                    Deadline& deadline);
  Result<bool> Append(Operations operations, std::uint64_t read_lease_ms, bool changes_only_rows,
                      Deadline deadline);
  Status ApplyOwnEntry(const JournalEntry& entry);
  void Publish(const Catalog& catalog);
  void NoteForeignEntry(const JournalEntry* entry);

  store::Store& store_;
  const Settings& settings_;
  const ServerId server_;
  const SessionId session_;
  const Observer observer_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  Snapshot current_;
  ReadLease read_lease_;
  std::deque<Request*> queue_;
  bool has_leader_ = false;
  // How many commits were in the last group or queued behind it, and how long that group took.
  std::size_t expected_group_size_ = 0;
  Deadline::Clock::duration last_group_time_{};
  std::optional<Error> last_outage_;

  std::unique_ptr<const Ring> ring_;  // Fixed once current_ is set.
  std::optional<Ring::Sealed> in_doubt_entry_;
  bool must_check_last_entry_ = false;  // The store may have been restored to an older state.
  bool reads_older_format_ = false;     // Current() was converted from an older format.
  std::atomic<bool> in_doubt_ = false;

  std::mutex checkpoint_mutex_;
  std::atomic<std::uint64_t> covered_ = 0;  // The checkpoint is at least this far.
  std::atomic<std::uint64_t> uncovered_bytes_ = 0;
  std::atomic<std::uint64_t> entries_written_ = 0;
  std::atomic<std::uint64_t> last_written_ = 0;
  std::atomic<Deadline::Clock::time_point> last_written_at_;
};

}  // namespace coldbase::db
