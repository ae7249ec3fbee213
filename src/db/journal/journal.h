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
#include "db/journal/ring.h"
#include "db/settings.h"
#include "store/store.h"

namespace coldbase::db {

// Something to append to the journal.
struct Proposal {
  // Gives the operations, or refuses, in view of the state just before the entry. It may run more
  // than once and on another thread, and must not use the journal. No operations: no entry.
  std::function<Result<Operations>(const Catalog&)> decide;
  // Set for row changes, whose locks keep them apart: those that wait together share an entry.
  std::optional<std::size_t> shareable_bytes;
};

// This server's replay of the journal, and its way to append. It connects when first used, and
// again after any failure. Thread-safe.
class Journal {
 public:
  struct Observer {
    // These two run once, before anything is read or written. After an error the next use tries
    // both again. The first finds or makes the store, and the second may refuse what it holds.
    std::function<Result<Root>(Deadline)> open_store;
    std::function<Status(const Catalog&)> check_loaded;
    // Runs before each try at an entry, and may refuse it. True if the server has been out of touch
    // with the store since the last call.
    std::function<Result<bool>(Deadline)> check_may_write;
    // This state is about to become Current().
    std::function<void(const Catalog&)> advancing;
    // An entry for which no caller here was told "written" is now part of Current().
    // Null: any number of them, unseen.
    std::function<void(const JournalEntry*, const Catalog&)> changed_elsewhere;
  };

  Journal(store::Store& store, const Settings& settings, ServerId server, Observer observer);

  ServerId server() const { return server_; }
  SessionId session() const { return session_; }
  // Needs Current().
  std::uint64_t store_id() const { return ring_->store_id(); }

  // The newest state that this server has seen; null before the first success. No network.
  Snapshot Current() const;
  // A state that has every entry acknowledged, on any server, before the call.
  Result<Snapshot> Sync(Deadline deadline);
  // Returns a state that has the entry. After kUnknownOutcome the entry may or may not be there,
  // and is settled before anything else is served. After any other error it is not.
  Result<Snapshot> Submit(const Proposal& proposal, Deadline deadline);
  // For an entry that does no harm if it lands after all: an unknown outcome is a plain failure.
  Result<Snapshot> SubmitHarmless(const Proposal& proposal, Deadline deadline);

  bool CheckpointIsDue() const;
  // Whether the checkpoint lacks an entry that this server wrote. Only a checkpoint shows where the
  // journal's first lap ended, should its last slots be lost.
  bool HasUncoveredWrites() const { return last_written_ > covered_; }
  // Needs Current().
  Status Checkpoint();

  std::uint64_t entries_written() const { return entries_written_; }

 private:
  struct Request {
    const Proposal* proposal = nullptr;  // Null: only catch up.
    Deadline deadline;
    std::optional<Error> error;
    bool taken = false;
    bool done = false;
    // It outlives the request, which may be gone as soon as it is done.
    std::shared_ptr<std::condition_variable> woken = std::make_shared<std::condition_variable>();

    bool shareable() const { return proposal != nullptr && proposal->shareable_bytes; }
  };

  // One thread at a time has the turn to change the state, and serves a batch of requests.
  Result<Snapshot> Enqueue(const Proposal* proposal, Deadline deadline);
  void TakeTurn(Request& first, std::unique_lock<std::mutex>& lock);
  bool BatchIsComplete() const;
  std::vector<Request*> TakeBatch();
  void WakeFirst();
  Status Serve(std::span<Request* const> batch);
  Failure Stalled() const;

  // These need the turn.
  Status Open(Deadline deadline);
  Status ResolveInDoubtWrite(Deadline deadline);
  Status CatchUp(Deadline deadline);
  Status Reload();
  Result<bool> ReplayThrough(std::uint64_t last, Catalog& catalog, bool publish);
  Result<bool> Append(Operations operations, Deadline deadline);
  Status Adopt(const JournalEntry& entry);
  void Publish(const Catalog& catalog);

  store::Store& store_;
  const Settings& settings_;
  const ServerId server_;
  const SessionId session_;
  const Observer observer_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  Snapshot current_;
  std::deque<Request*> queue_;
  bool busy_ = false;
  // The commits that the last batch served or kept waiting, and the time that it took.
  std::size_t committers_ = 0;
  Deadline::Clock::duration last_batch_time_{};
  std::optional<Error> last_outage_;

  std::unique_ptr<const Ring> ring_;  // Fixed once current_ is set.
  std::optional<Ring::Sealed> in_doubt_entry_;
  bool must_look_ = false;  // The store may have been put back in time.
  std::atomic<bool> in_doubt_ = false;

  std::mutex checkpoint_mutex_;
  std::atomic<std::uint64_t> covered_ = 0;  // The checkpoint is at least this far.
  std::atomic<std::uint64_t> uncovered_bytes_ = 0;
  std::atomic<std::uint64_t> entries_written_ = 0;
  std::atomic<std::uint64_t> last_written_ = 0;
  std::atomic<Deadline::Clock::time_point> last_written_at_;
};

}  // namespace coldbase::db
