#include "db/identity/lease.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/random.h"

namespace coldbase::db {

Lease::Lease(store::Store& store, const Settings& settings, KnownStores& known,
             std::uint64_t store_id, ServerId server)
    : store_(store),
      settings_(settings),
      known_(known),
      store_id_(store_id),
      row_(store, settings, store_id, server),
      same_lock_(known.lock_id() != 0 &&
                 known.Find(store_id).value_or(KnownStore()).lock_id == known.lock_id()) {}

Result<std::unique_lock<std::timed_mutex>> Lease::Lock(Deadline deadline) {
  std::unique_lock lock(mutex_, deadline.when());
  if (lock) return lock;
  const std::scoped_lock errors_lock(errors_mutex_);
  if (last_outage_) return Fail(*last_outage_);
  return Fail(ErrorCode::kUnreachable,
              fmt::format("{} did not answer an earlier request in time", store_.Describe()));
}

bool Lease::HasTimeLeft(Deadline::Clock::duration margin) const {
  return Deadline::Clock::now() + margin < valid_until_.load();
}

bool Lease::IsOwnWrite(const Version& current) const {
  return !current.tag.empty() &&
         (current.tag == next_tag_ || (written_ && current.tag == written_->tag));
}

bool Lease::MustAwaitExpiry(const Version& current) const {
  return !IsOwnWrite(current) && !same_lock_ && !current.record.released;
}

Lease::State Lease::StateOf(const Version& current) const {
  if (IsOwnWrite(current)) return State::kOwn;
  const KnownStore store = known_.Find(store_id_).value_or(KnownStore());
  const std::uint64_t reached = written_ ? written_->record.epoch : store.epoch;
  if (current.record.epoch < reached) return State::kStoreIsBehind;
  // Once this process has written the row, any other write is another process's.
  if (written_) return State::kSuperseded;
  const bool known_token =
      current.record.token == 0 || std::ranges::count(store.tokens, current.record.token) != 0;
  return known_token ? State::kOwn : State::kSuperseded;
}

Result<Lease::State> Lease::Inspect(Deadline deadline) {
  CB_ASSIGN(const auto lock, Lock(deadline));
  CB_ASSIGN(const Version current, row_.Read(deadline));
  return StateOf(current);
}

Result<Lease::State> Lease::AwaitLastHolder(Deadline deadline) {
  CB_ASSIGN(const auto lock, Lock(deadline));
  while (true) {
    CB_ASSIGN(const Version current, row_.Read(deadline));
    if (const State state = StateOf(current); state != State::kOwn || !MustAwaitExpiry(current))
      return state;
    CB_ASSIGN(const bool expired, row_.AwaitExpiry(current, deadline));
    if (expired) return State::kOwn;
  }
}

Result<bool> Lease::IsUncontested(Deadline deadline) {
  CB_ASSIGN(const auto lock, Lock(deadline));
  CB_ASSIGN(const Version current, row_.Read(deadline));
  return StateOf(current) == State::kOwn && !MustAwaitExpiry(current);
}

Result<Lease::State> Lease::Hold(Deadline deadline, Deadline::Clock::duration margin) {
  if (HasTimeLeft(margin)) return State::kOwn;
  // A full store refuses the lease, and each new attempt would first wait for the old lease to
  // expire again. So only the heartbeat, which passes a margin, tries; a statement fails at once.
  if (settings_.background && margin == Deadline::Clock::duration::zero()) {
    const std::scoped_lock errors_lock(errors_mutex_);
    if (refusal_after_wait_) return Fail(*refusal_after_wait_);
  }
  CB_ASSIGN(const auto lock, Lock(deadline));
  if (HasTimeLeft(margin)) return State::kOwn;
  if (!HasTimeLeft({})) expired_ = true;
  Result<State> lease_state = Renew(false, deadline);
  // A store that was unavailable may come back restored from a backup, so ask it again next time.
  if (!lease_state) Invalidate();
  const std::scoped_lock errors_lock(errors_mutex_);
  last_outage_.reset();
  if (lease_state) refusal_after_wait_.reset();
  if (lease_state.Is(ErrorCode::kUnreachable)) last_outage_ = lease_state.error();
  return lease_state;
}

Status Lease::Release(Deadline deadline) {
  CB_ASSIGN(const auto lock, Lock(deadline));
  if (written_) CB_TRY(Renew(true, deadline));
  return {};
}

Result<Lease::State> Lease::Renew(bool release, Deadline deadline) {
  if (written_ && next_tag_.empty()) {
    CB_ASSIGN(const bool renewed, Write(Version(*written_), release, deadline));
    if (renewed) return State::kOwn;
  }
  while (true) {
    CB_ASSIGN(const Version current, row_.Read(deadline));
    if (const State lease_state = StateOf(current); lease_state != State::kOwn) {
      Invalidate();
      return lease_state;
    }
    const bool must_wait = MustAwaitExpiry(current);
    if (must_wait) {
      CB_ASSIGN(const bool expired, row_.AwaitExpiry(current, deadline));
      if (!expired) continue;
    }
    const Result<bool> renewed = Write(current, release, deadline);
    {
      const std::scoped_lock errors_lock(errors_mutex_);
      refusal_after_wait_.reset();
      if (must_wait && renewed.Is(ErrorCode::kRefused)) refusal_after_wait_ = renewed.error();
    }
    if (!renewed) return Fail(renewed.error());
    if (*renewed) return State::kOwn;
  }
}

Result<bool> Lease::Write(const Version& current, bool release, Deadline deadline) {
  if (next_tag_.empty() || next_tag_ == current.tag) {
    if (!next_tag_.empty()) written_ = current;
    next_tag_ = row_.NewTag();
    next_token_ = RandomId();
  }
  const Status saved = known_.Change(store_id_, [&](KnownStore& store) {
    // Until this process has written the row, a write of the previous process may still land. So
    // the earlier tokens are kept until then.
    if (written_) store.tokens.clear();
    for (const std::uint64_t token : {current.record.token, next_token_}) {
      if (std::ranges::count(store.tokens, token) == 0) store.tokens.push_back(token);
    }
    store.epoch = current.record.epoch;
  });
  // If the local disk refused the new token, storing it would lock this server out at its next
  // start. So the row keeps the old token, and its new tag still shows that the holder is alive.
  Version next{next_tag_, current.record};
  if (saved) next.record = {current.record.epoch + 1, next_token_};
  next.record.released = release;

  const Deadline::Clock::time_point sent = Deadline::Clock::now();
  CB_ASSIGN(const bool replaced, row_.Replace(current, next, deadline));
  if (!replaced) return false;
  written_ = std::move(next);
  next_tag_.clear();
  // The file lock is recorded only after the write has succeeded. Otherwise a snapshot whose write
  // was refused would take itself for the last holder after a restart, and skip the wait.
  if (known_.Find(store_id_).value_or(KnownStore()).lock_id != known_.lock_id()) {
    static_cast<void>(
        known_.Change(store_id_, [&](KnownStore& store) { store.lock_id = known_.lock_id(); }));
  }
  valid_until_ = release ? sent : sent + std::chrono::milliseconds(settings_.identity_lease_ms);
  return true;
}

Status Lease::AcquireByForce(Deadline deadline, const std::function<Status(State)>& prepare) {
  CB_ASSIGN(const auto lock, Lock(deadline));
  while (true) {
    CB_ASSIGN(Version current, row_.Read(deadline));
    if (!IsOwnWrite(current)) {
      CB_ASSIGN(current, row_.AwaitUnheld(deadline));
    }
    CB_TRY(prepare(StateOf(current)));
    CB_ASSIGN(const bool replaced, Write(current, false, deadline));
    if (replaced) return {};
  }
}

}  // namespace coldbase::db
