#include "db/journal/journal.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/guard.h"
#include "base/random.h"
#include "base/wall_clock.h"
#include "db/catalog/replay.h"
#include "db/journal/checkpoint.h"

namespace coldbase::db {
namespace {

constexpr std::size_t kSharedEntryBytes = std::size_t{1} << 20;
constexpr std::uint64_t kCheckpointAfterBytes = std::uint64_t{4} << 20;
constexpr std::chrono::seconds kCheckpointWhenIdleFor(1);
constexpr std::chrono::milliseconds kLongestGathering(3);

}  // namespace

Journal::Journal(store::Store& store, const Settings& settings, ServerId server, Observer observer)
    : store_(store),
      settings_(settings),
      server_(server),
      session_(RandomId()),
      observer_(std::move(observer)) {}

Snapshot Journal::Current() const {
  const std::scoped_lock lock(mutex_);
  return current_;
}

Result<Snapshot> Journal::Sync(Deadline deadline) {
  const Snapshot seen = Current();
  if (!seen || in_doubt_) return Enqueue(nullptr, deadline);
  CB_ASSIGN(const Ring::Horizon horizon, ring_->Look(seen->number, deadline));
  if (!horizon.lapped) {
    // What is new is most often this server's own entry, about to be applied.
    std::unique_lock lock(mutex_);
    const auto reached = [&] { return current_->number >= horizon.last; };
    changed_.wait_until(lock, deadline.when(), [&] { return reached() || !busy_; });
    if (reached()) return current_;
  }
  return Enqueue(nullptr, deadline);
}

Result<Snapshot> Journal::Submit(const Proposal& proposal, Deadline deadline) {
  return Enqueue(&proposal, deadline);
}

Result<Snapshot> Journal::SubmitHarmless(const Proposal& proposal, Deadline deadline) {
  Result<Snapshot> state = Submit(proposal, deadline);
  if (!state) return Fail(WithoutDoubt(state.error()));
  return state;
}

Result<Snapshot> Journal::Enqueue(const Proposal* proposal, Deadline deadline) {
  Request request{.proposal = proposal, .deadline = deadline};
  std::unique_lock lock(mutex_);
  queue_.push_back(&request);
  if (BatchIsComplete()) WakeFirst();
  const auto my_turn = [&] { return request.taken || (!busy_ && queue_.front() == &request); };
  if (!request.woken->wait_until(lock, deadline.when(), my_turn)) {
    std::erase(queue_, &request);
    WakeFirst();
    return Stalled();
  }
  if (!request.taken) TakeTurn(request, lock);
  request.woken->wait(lock, [&] { return request.done; });
  if (request.error) return Fail(*request.error);
  return current_;
}

void Journal::TakeTurn(Request& first, std::unique_lock<std::mutex>& lock) {
  // Clients that have just been answered tend to be back soon. Starting without them would split
  // the clients into two groups that take turns, and double the writes.
  const auto gathering = std::min<Deadline::Clock::duration>(last_batch_time_, kLongestGathering);
  first.woken->wait_for(lock, gathering, [&] { return BatchIsComplete(); });

  std::vector<std::shared_ptr<std::condition_variable>> sleepers;
  sleepers.reserve(queue_.size());
  const std::vector<Request*> batch = TakeBatch();
  for (const Request* member : batch) sleepers.push_back(member->woken);
  busy_ = true;
  lock.unlock();
  const auto started = Deadline::Clock::now();
  const Status served = Guarded([&] { return Serve(batch); });
  lock.lock();
  busy_ = false;
  if (first.shareable()) {
    last_batch_time_ = Deadline::Clock::now() - started;
    committers_ = batch.size() + std::ranges::count_if(queue_, &Request::shareable);
  }
  last_outage_.reset();
  if (served.Is(ErrorCode::kUnreachable) || served.Is(ErrorCode::kUnknownOutcome)) {
    last_outage_ = served.error();
  }
  for (Request* member : batch) {
    if (!served && !member->error) member->error = served.error();
    member->done = true;
  }
  WakeFirst();
  changed_.notify_all();
  // Woken under the lock, each would go back to sleep on it.
  lock.unlock();
  for (const auto& sleeper : sleepers) sleeper->notify_one();
  lock.lock();
}

bool Journal::BatchIsComplete() const {
  return queue_.size() >= committers_ || !std::ranges::all_of(queue_, &Request::shareable);
}

std::vector<Journal::Request*> Journal::TakeBatch() {
  std::vector<Request*> batch;
  batch.reserve(queue_.size());
  std::size_t bytes = 0;
  do {
    batch.push_back(queue_.front());
    queue_.pop_front();
    batch.back()->taken = true;
    if (!batch.back()->shareable()) break;
    bytes += batch.back()->proposal->shareable_bytes.value_or(0);
  } while (!queue_.empty() && queue_.front()->shareable() && bytes < kSharedEntryBytes);
  return batch;
}

void Journal::WakeFirst() {
  if (!busy_ && !queue_.empty()) queue_.front()->woken->notify_one();
}

Failure Journal::Stalled() const {
  if (last_outage_) return Fail(ErrorCode::kUnreachable, last_outage_->message);
  return Fail(ErrorCode::kUnreachable,
              fmt::format("{} did not answer an earlier request in time", store_.Describe()));
}

Status Journal::Serve(std::span<Request* const> batch) {
  const Deadline deadline = batch.front()->deadline;
  if (!Current()) CB_TRY(Open(deadline));
  CB_TRY(ResolveInDoubtWrite(deadline));
  if (batch.front()->proposal == nullptr) return CatchUp(deadline);
  while (true) {
    const Snapshot state = Current();
    Operations operations;
    for (Request* request : batch) {
      request->error.reset();
      Result<Operations> decided = request->proposal->decide(*state);
      if (decided) {
        std::ranges::move(*decided, std::back_inserter(operations));
      } else {
        request->error = decided.error();
      }
    }
    const bool writes = !operations.empty();
    if (writes) {
      CB_ASSIGN(const bool written, Append(std::move(operations), deadline));
      if (written) return {};
    }
    // A refusal, too, holds only if the state was the newest.
    CB_TRY(CatchUp(deadline));
    if (!writes && Current() == state) return {};
    if (deadline.Expired()) {
      return Fail(ErrorCode::kUnreachable,
                  fmt::format("other servers kept the journal in {} busy for all of hbase_timeout",
                              store_.Describe()));
    }
  }
}

Status Journal::Open(Deadline deadline) {
  CB_ASSIGN(const Root root, observer_.open_store(deadline));
  ring_ = std::make_unique<const Ring>(store_, root);
  return Reload();
}

// Nothing is published until the end is reached, so a reader never steps back in time.
Status Journal::Reload() {
  while (true) {
    CB_ASSIGN(Catalog catalog, LoadCheckpoint(store_, settings_));
    const std::uint64_t start = catalog.number;
    covered_ = start;
    CB_ASSIGN(const Ring::Horizon horizon, ring_->Survey(catalog.number, settings_.NewDeadline()));
    if (!horizon.lapped) {
      CB_ASSIGN(const bool complete, ReplayThrough(horizon.last, catalog, false));
      if (complete) {
        if (const Snapshot known = Current(); !known) {
          CB_TRY(observer_.check_loaded(catalog));
        } else if (catalog.number < known->number) {
          return Fail(ErrorCode::kMissing,
                      fmt::format("{} has gone back in time; restore it, then restart this server",
                                  store_.Describe()));
        }
        Publish(catalog);
        observer_.changed_elsewhere(nullptr, catalog);
        return {};
      }
    }
    CB_ASSIGN(const Root root, ReadRoot(store_, settings_.NewDeadline()));
    if (root.covered <= start) {
      return Fail(ErrorCode::kCorrupt,
                  fmt::format("the journal in {} has run past its checkpoint; restore the store",
                              store_.Describe()));
    }
  }
}

Status Journal::CatchUp(Deadline deadline) {
  Catalog catalog = *Current();
  CB_ASSIGN(const Ring::Horizon horizon, ring_->Look(catalog.number, deadline));
  if (horizon.lapped) return Reload();
  CB_ASSIGN(const bool complete, ReplayThrough(horizon.last, catalog, true));
  return complete ? Status() : Reload();
}

// False if the entries have been lapped.
Result<bool> Journal::ReplayThrough(std::uint64_t last, Catalog& catalog, bool publish) {
  while (catalog.number < last) {
    CB_ASSIGN(const Ring::Batch batch,
              ring_->Read(catalog.number + 1, last, settings_.NewDeadline()));
    if (batch.entries.empty()) return false;
    uncovered_bytes_ += batch.bytes;
    for (const JournalEntry& entry : batch.entries) {
      CB_TRY(Replay(entry, catalog));
      if (!publish) continue;
      Publish(catalog);
      observer_.changed_elsewhere(&entry, catalog);
    }
  }
  return true;
}

// False if another server took the number.
Result<bool> Journal::Append(Operations operations, Deadline deadline) {
  CB_ASSIGN(const bool out_of_touch, observer_.check_may_write(deadline));
  // A write's condition does not show that the entry before it is still there.
  must_look_ |= out_of_touch;
  if (must_look_) CB_TRY(ring_->Look(Current()->number, deadline));
  must_look_ = false;
  const std::uint64_t number = Current()->number + 1;
  while (number > covered_ + ring_->slots()) CB_TRY(Checkpoint());

  const JournalEntry entry{number,
                           RandomId(),
                           server_,
                           session_,
                           WallClockMs(),
                           std::move(operations),
                           settings_.sql_server != nullptr ? settings_.sql_server() : 0};
  Ring::Sealed sealed = ring_->Seal(entry);
  if (sealed.slot.body.size() > store::kMaxValueBytes) {
    return Fail(ErrorCode::kInvalidArgument,
                "the change names too much for one journal entry; split it into smaller ones");
  }
  // From here on even an exception must not pass for a rollback.
  const auto outcome =
      Guarded([&] { return ring_->Write(sealed, false, deadline); }, ErrorCode::kUnknownOutcome);
  if (outcome == Ring::Outcome::kLost) return false;
  if (!outcome && !outcome.Is(ErrorCode::kUnknownOutcome)) return Fail(outcome.error());
  Status status = outcome ? Fail(ErrorCode::kUnknownOutcome, "the journal has moved on too far")
                          : Fail(outcome.error());
  if (outcome == Ring::Outcome::kWritten) {
    ++entries_written_;
    last_written_at_ = Deadline::Clock::now();
    last_written_ = number;
    uncovered_bytes_ += sealed.slot.body.size();
    status = Guarded([&] { return Adopt(entry); });
    if (status) return true;
  }
  in_doubt_entry_ = std::move(sealed);
  in_doubt_ = true;
  return Fail(ErrorCode::kUnknownOutcome, status.error().message);
}

Status Journal::ResolveInDoubtWrite(Deadline deadline) {
  if (!in_doubt_entry_) return {};
  auto outcome = ring_->Write(*in_doubt_entry_, true, deadline);
  // The doubt is an earlier caller's. This one has written nothing.
  if (!outcome) return Fail(WithoutDoubt(outcome.error()));
  CB_TRY(CatchUp(deadline));
  in_doubt_entry_.reset();
  in_doubt_ = false;
  return {};
}

Status Journal::Adopt(const JournalEntry& entry) {
  Catalog catalog = *Current();
  CB_TRY(Replay(entry, catalog));
  Publish(catalog);
  return {};
}

void Journal::Publish(const Catalog& catalog) {
  observer_.advancing(catalog);
  Snapshot snapshot = std::make_shared<const Catalog>(catalog);
  const std::scoped_lock lock(mutex_);
  current_.swap(snapshot);
  changed_.notify_all();
}

bool Journal::CheckpointIsDue() const {
  if (HasUncoveredWrites() &&
      Deadline::Clock::now() - last_written_at_.load() > kCheckpointWhenIdleFor) {
    return true;
  }
  const Snapshot state = Current();
  return state && state->number > covered_ &&
         (state->number - covered_ >= ring_->slots() / 4 ||
          uncovered_bytes_ >= kCheckpointAfterBytes);
}

Status Journal::Checkpoint() {
  const std::scoped_lock lock(checkpoint_mutex_);
  const std::uint64_t bytes = uncovered_bytes_;
  CB_ASSIGN(const std::uint64_t covered, WriteCheckpoint(store_, settings_, *ring_, *Current()));
  covered_ = covered;
  uncovered_bytes_ -= bytes;
  return {};
}

}  // namespace coldbase::db
