#include "db/journal/journal.h"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "base/guard.h"
#include "base/random.h"
#include "base/wall_clock.h"
#include "db/catalog/replay.h"
#include "db/journal/checkpoint.h"
#include "db/journal/older_format.h"

namespace coldbase::db {
namespace {

constexpr std::size_t kGroupBytes = std::size_t{1} << 20;
constexpr std::uint64_t kCheckpointAfterBytes = std::uint64_t{4} << 20;
constexpr std::chrono::seconds kCheckpointWhenIdleFor(1);
constexpr std::chrono::milliseconds kMaxGroupWait(3);

}  // namespace

Journal::Journal(store::Store& store, const Settings& settings, ServerId server, Observer observer)
    : store_(store),
      settings_(settings),
      server_(server),
      session_(RandomId()),
      observer_(std::move(observer)),
      read_lease_(settings, server, session_) {}

Snapshot Journal::Current() const {
  const std::scoped_lock lock(mutex_);
  return current_;
}

Result<Snapshot> Journal::Sync(Deadline deadline) {
  const Snapshot seen = Current();
  if (!seen || in_doubt_) return Enqueue(nullptr, deadline);
  const ReadLease::Term term = read_lease_.BeginTerm(observer_.identity_lease_end());
  Result<Snapshot> state = ReadToEnd(*seen, deadline);
  const std::scoped_lock lock(mutex_);
  state ? read_lease_.Renew(term, **state) : read_lease_.EndTerm();
  return state;
}

Snapshot Journal::CurrentUnderReadLease() {
  const std::scoped_lock lock(mutex_);
  return current_ && read_lease_.AdmitReader(*current_) && !in_doubt_ ? current_ : nullptr;
}

Status Journal::RenewReadLease(Deadline deadline) {
  std::unique_lock lock(mutex_);
  if (!current_ || !read_lease_.RenewalIsDue(*current_)) return {};
  const bool held = current_->read_lease.HeldBy(session_);
  lock.unlock();
  if (observer_.identity_lease_end() <= Deadline::Clock::now()) return {};
  // A commit may have made the claim in the meantime, or another writer may have turned up. The
  // entry then does no harm.
  const Proposal claim{.decide = [](const Catalog& /*catalog*/) { return Operations(); },
                       .allow_empty = true};
  CB_TRY(held ? Sync(deadline) : SubmitHarmless(claim, deadline));
  return {};
}

Result<Snapshot> Journal::ReadToEnd(const Catalog& seen, Deadline deadline) {
  CB_ASSIGN(const auto last, ring_->FindLast(seen.number, deadline));
  if (last) {
    // A new entry is most often this server's own, which the leader is about to apply.
    std::unique_lock lock(mutex_);
    const auto reached = [&] { return current_->number >= *last; };
    changed_.wait_until(lock, deadline.when(), [&] { return reached() || !has_leader_; });
    if (reached()) return current_;
  }
  return Enqueue(nullptr, deadline);
}

Result<Snapshot> Journal::Submit(const Proposal& proposal, Deadline deadline) {
  return Enqueue(&proposal, deadline);
}

Result<Snapshot> Journal::SubmitHarmless(const Proposal& proposal, Deadline deadline) {
  Result<Snapshot> state = Submit(proposal, deadline);
  if (!state) return Fail(AsDefiniteFailure(state.error()));
  return state;
}

Result<Snapshot> Journal::Enqueue(const Proposal* proposal, Deadline deadline) {
  Request request{.proposal = proposal, .deadline = deadline};
  std::unique_lock lock(mutex_);
  queue_.push_back(&request);
  if (GroupIsComplete()) WakeNextLeader();
  const auto taken_or_first = [&] {
    return request.taken || (!has_leader_ && queue_.front() == &request);
  };
  if (!request.woken->wait_until(lock, deadline.when(), taken_or_first)) {
    std::erase(queue_, &request);
    WakeNextLeader();
    return QueueTimeoutError();
  }
  if (!request.taken) LeadGroup(request, lock);
  request.woken->wait(lock, [&] { return request.done; });
  if (request.error) return Fail(*request.error);
  return current_;
}

void Journal::LeadGroup(Request& leader, std::unique_lock<std::mutex>& lock) {
  // Clients whose commits have just been answered tend to commit again soon. Starting without them
  // would split the clients into two groups that alternate, which doubles the number of writes.
  const auto group_wait = std::min<Deadline::Clock::duration>(last_group_time_, kMaxGroupWait);
  leader.woken->wait_for(lock, group_wait, [&] { return GroupIsComplete(); });

  std::vector<std::shared_ptr<std::condition_variable>> followers;
  followers.reserve(queue_.size());
  const std::vector<Request*> group = TakeGroup();
  for (const Request* member : group) followers.push_back(member->woken);
  has_leader_ = true;
  lock.unlock();
  const auto started = Deadline::Clock::now();
  const Status processed = CatchExceptions([&] { return ProcessGroup(group); });
  lock.lock();
  has_leader_ = false;
  if (leader.shareable()) {
    last_group_time_ = Deadline::Clock::now() - started;
    expected_group_size_ = group.size() + std::ranges::count_if(queue_, &Request::shareable);
  }
  if (!processed) read_lease_.EndTerm();
  last_outage_.reset();
  if (processed.Is(ErrorCode::kUnreachable) || processed.Is(ErrorCode::kUnknownOutcome)) {
    last_outage_.emplace(processed.error());
  }
  for (Request* member : group) {
    if (!processed && !member->error) member->error = processed.error();
    member->done = true;
  }
  WakeNextLeader();
  changed_.notify_all();
  // A follower that was woken while the mutex is held would only block on it again.
  lock.unlock();
  for (const auto& follower : followers) follower->notify_one();
  lock.lock();
}

bool Journal::GroupIsComplete() const {
  return queue_.size() >= expected_group_size_ || !std::ranges::all_of(queue_, &Request::shareable);
}

std::vector<Journal::Request*> Journal::TakeGroup() {
  std::vector<Request*> group;
  group.reserve(queue_.size());
  std::size_t bytes = 0;
  do {
    group.push_back(queue_.front());
    queue_.pop_front();
    group.back()->taken = true;
    if (!group.back()->shareable()) break;
    bytes += group.back()->proposal->shareable_bytes.value_or(0);
  } while (!queue_.empty() && queue_.front()->shareable() && bytes < kGroupBytes);
  return group;
}

void Journal::WakeNextLeader() {
  if (!has_leader_ && !queue_.empty()) queue_.front()->woken->notify_one();
}

Failure Journal::QueueTimeoutError() const {
  if (last_outage_) return Fail(ErrorCode::kUnreachable, last_outage_->message);
  return Fail(ErrorCode::kUnreachable,
              fmt::format("{} did not answer an earlier request in time", store_.Describe()));
}

Status Journal::ProcessGroup(std::span<Request* const> group) {
  Deadline deadline = group.front()->deadline;
  if (!Current()) CB_TRY(Open(deadline));
  if (in_doubt_ || group.front()->proposal != nullptr) CB_TRY(ResolveInDoubtWrite(deadline));
  if (group.front()->proposal == nullptr) return CatchUp(deadline);
  while (true) {
    const Snapshot state = Current();
    Operations operations;
    for (Request* request : group) {
      request->error.reset();
      Result<Operations> decided = request->proposal->decide(*state);
      if (decided) {
        std::ranges::move(*decided, std::back_inserter(operations));
      } else {
        request->error = decided.error();
      }
    }
    const bool writes = !operations.empty() || group.front()->proposal->allow_empty;
    if (writes) {
      CB_ASSIGN(const bool written,
                AppendAfterReadLease(std::move(operations), group.front()->shareable(), deadline));
      if (written) return {};
    }
    // Either the append lost a race, or there was nothing to write. In the second case no write has
    // proved that `state` was the newest, so the decisions stand only if catching up finds nothing.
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

// Rebuilds the catalog from the checkpoint and the entries after it. The checkpoint may be older
// than Current(), so nothing is published until the end of the journal has been reached.
Status Journal::Reload() {
  CB_ASSIGN(const bool is_older_format, ReloadOlderFormat());
  if (is_older_format) return {};
  while (true) {
    CB_ASSIGN(Catalog catalog, LoadCheckpoint(store_, settings_));
    const std::uint64_t start = catalog.number;
    covered_ = start;
    CB_ASSIGN(const auto last, ring_->FindLastCheckingAllSlots(start, settings_.NewDeadline()));
    if (last) {
      CB_ASSIGN(const bool complete, ReplayThrough(*last, catalog, false));
      if (complete) return InstallReloaded(catalog, false);
    }
    // Entries were overwritten before they could be read, so there must be a newer checkpoint.
    CB_ASSIGN(const Root root, ReadRoot(store_, settings_.NewDeadline()));
    if (root.covered <= start) {
      return Fail(ErrorCode::kCorrupt,
                  fmt::format("the journal in {} has run past its checkpoint; restore the store",
                              store_.Describe()));
    }
  }
}

// A process that only reads may use a store that has not been upgraded. Returns false if the store
// is in the current format.
Result<bool> Journal::ReloadOlderFormat() {
  if (!settings_.read_only || settings_.older_format == nullptr) return false;
  CB_ASSIGN(const auto catalog, settings_.older_format->LoadCatalog(store_, settings_));
  if (catalog) CB_TRY(InstallReloaded(*catalog, true));
  return catalog.has_value();
}

Status Journal::InstallReloaded(const Catalog& catalog, bool from_older_format) {
  const Snapshot known = Current();
  if (!known) {
    CB_TRY(observer_.check_loaded(catalog));
  } else if (catalog.number < known->number) {
    return Fail(ErrorCode::kMissing,
                fmt::format("{} has gone back in time; restore it, then restart this server",
                            store_.Describe()));
  }
  reads_older_format_ = from_older_format;
  if (known) NoteForeignEntry(nullptr);
  Publish(catalog);
  observer_.changed_elsewhere(nullptr, catalog);
  return {};
}

Status Journal::CatchUp(Deadline deadline) {
  Catalog catalog = *Current();
  CB_ASSIGN(const auto last, ring_->FindLast(catalog.number, deadline));
  // Entries of an older format cannot be replayed on this catalog, so every change costs a reload.
  if (!last || (reads_older_format_ && *last > catalog.number)) return Reload();
  CB_ASSIGN(const bool complete, ReplayThrough(*last, catalog, true));
  return complete ? Status() : Reload();
}

// Returns false if an entry was overwritten before it could be read.
Result<bool> Journal::ReplayThrough(std::uint64_t last, Catalog& catalog, bool publish) {
  while (catalog.number < last) {
    CB_ASSIGN(const Ring::Batch batch,
              ring_->Read(catalog.number + 1, last, settings_.NewDeadline()));
    if (batch.entries.empty()) return false;
    uncovered_bytes_ += batch.bytes;
    for (const JournalEntry& entry : batch.entries) {
      CB_TRY(Replay(entry, catalog));
      if (!publish) continue;
      NoteForeignEntry(&entry);
      Publish(catalog);
      observer_.changed_elsewhere(&entry, catalog);
    }
  }
  return true;
}

// As Append, but first ends another server's read lease if the entry requires that. The wait is no
// sign of an outage, so it is added to the deadline.
Result<bool> Journal::AppendAfterReadLease(Operations operations, bool changes_only_rows,
                                           Deadline& deadline) {
  std::unique_lock lock(mutex_);
  const ReadLeaseRecord lease = current_->read_lease;
  const std::uint64_t claim_ms = read_lease_.TermToClaimMs(*current_);
  const ReadLease::Time lease_end = read_lease_.revoked_lease_end();
  lock.unlock();
  if (lease.Binds(server_) && (claim_ms != 0 || !HiddenFromReaders(operations))) {
    if (lease.revoked_at == 0) {
      const Result<bool> revoked = Append({}, 0, true, deadline);
      if (!revoked) return Fail(AsDefiniteFailure(revoked.error()));
      return false;
    }
    if (const auto wait = lease_end - Deadline::Clock::now(); wait.count() > 0) {
      std::this_thread::sleep_for(wait);
      deadline = Deadline(deadline.when() + wait);
    }
  }
  return Append(std::move(operations), claim_ms, changes_only_rows, deadline);
}

// Returns false if another entry took this number first.
Result<bool> Journal::Append(Operations operations, std::uint64_t read_lease_ms,
                             bool changes_only_rows, Deadline deadline) {
  CB_ASSIGN(const bool lease_expired, observer_.check_may_write(deadline));
  // While the lease was expired, the store may have been restored to an older state. The write's
  // condition looks only at its own slot, so check that the previous entry is still there.
  must_check_last_entry_ |= lease_expired;
  if (must_check_last_entry_) CB_TRY(ring_->FindLast(Current()->number, deadline));
  must_check_last_entry_ = false;
  const std::uint64_t number = Current()->number + 1;
  while (number > covered_ + ring_->slots()) CB_TRY(Checkpoint());

  const JournalEntry entry{number,
                           RandomId(),
                           server_,
                           session_,
                           WallClockMs(),
                           std::move(operations),
                           settings_.sql_server != nullptr ? settings_.sql_server() : 0,
                           read_lease_ms};
  if (!changes_only_rows) {
    if (const Status fits = CheckReplay(entry, *Current()); !fits) {
      return Fail(ErrorCode::kInternal,
                  fmt::format("a change was not stored, because {}; please report this as a bug",
                              fits.error().message));
    }
  }
  Ring::Sealed sealed = ring_->Seal(entry);
  if (sealed.slot.body.size() > store::kMaxValueBytes) {
    return Fail(ErrorCode::kInvalidArgument,
                "the change names too much for one journal entry; split it into smaller ones");
  }
  const ReadLease::Term term = read_lease_.BeginTerm(observer_.identity_lease_end());
  // Once the write has been sent it may land, so even an exception must be reported as an unknown
  // outcome and not as a rollback.
  const auto outcome = CatchExceptions([&] { return ring_->Write(sealed, false, deadline); },
                                       ErrorCode::kUnknownOutcome);
  if (outcome == Ring::Outcome::kLostRace) return false;
  if (!outcome && !outcome.Is(ErrorCode::kUnknownOutcome)) return Fail(outcome.error());
  Status status = outcome ? Fail(ErrorCode::kUnknownOutcome, "the journal has moved on too far")
                          : Fail(outcome.error());
  if (outcome == Ring::Outcome::kWritten) {
    ++entries_written_;
    last_written_at_ = Deadline::Clock::now();
    last_written_ = number;
    uncovered_bytes_ += sealed.slot.body.size();
    status = CatchExceptions([&] { return ApplyOwnEntry(entry); });
    if (status) {
      const std::scoped_lock lock(mutex_);
      read_lease_.Renew(term, *current_);
      return true;
    }
  }
  in_doubt_entry_ = std::move(sealed);
  // An entry with no operations changes no answer, so reads need not wait to learn its fate.
  in_doubt_ = !entry.operations.empty();
  return Fail(ErrorCode::kUnknownOutcome, status.error().message);
}

Status Journal::ResolveInDoubtWrite(Deadline deadline) {
  if (!in_doubt_entry_) return {};
  auto outcome = ring_->Write(*in_doubt_entry_, true, deadline);
  // The in-doubt write belongs to an earlier caller. This caller wrote nothing, so report a plain
  // failure that is safe to retry.
  if (!outcome) return Fail(AsDefiniteFailure(outcome.error()));
  CB_TRY(CatchUp(deadline));
  in_doubt_entry_.reset();
  in_doubt_ = false;
  return {};
}

Status Journal::ApplyOwnEntry(const JournalEntry& entry) {
  Catalog catalog = *Current();
  CB_TRY(Replay(entry, catalog));
  Publish(catalog);
  return {};
}

void Journal::Publish(const Catalog& catalog) {
  observer_.advancing(catalog);
  Snapshot snapshot = std::make_shared<const Catalog>(catalog);
  const std::scoped_lock lock(mutex_);
  read_lease_.NoteRevocation(catalog);
  current_.swap(snapshot);
  changed_.notify_all();
}

void Journal::NoteForeignEntry(const JournalEntry* entry) {
  const std::scoped_lock lock(mutex_);
  read_lease_.NoteForeignEntry(entry);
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
