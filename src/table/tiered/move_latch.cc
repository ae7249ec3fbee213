#include "table/tiered/move_latch.h"

#include <thread>

namespace coldbase::table {

void MoveLatch::Share() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return !wanted_alone_; });
  ++sharers_;
}

void MoveLatch::Unshare() {
  const std::scoped_lock lock(mutex_);
  if (--sharers_ == 0 && wanted_alone_) changed_.notify_all();
}

// As in RCU, new statements count themselves in one of two phases while the other drains. Each
// phase must have been seen empty once, and a wait that gave up may have left statements in both.
bool MoveLatch::AwaitEarlierStatements(Deadline deadline) {
  const std::unique_lock lock(awaiting_, deadline.when());
  const auto drain = [&](std::size_t phase) {
    while (statements_[phase] != 0 && !deadline.Expired())
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    return statements_[phase] == 0 || !deadline.Expired();
  };
  const std::size_t phase = phase_;
  if (!lock || !drain(1 - phase)) return false;
  phase_ = 1 - phase;
  return drain(phase);
}

bool MoveLatch::TryLock(Deadline deadline) {
  std::unique_lock lock(mutex_);
  if (!changed_.wait_until(lock, deadline.when(), [this] { return !wanted_alone_; })) return false;
  wanted_alone_ = true;
  if (changed_.wait_until(lock, deadline.when(), [this] { return sharers_ == 0; })) return true;
  wanted_alone_ = false;
  changed_.notify_all();
  return false;
}

void MoveLatch::Unlock() {
  const std::scoped_lock lock(mutex_);
  wanted_alone_ = false;
  changed_.notify_all();
}

}  // namespace coldbase::table
