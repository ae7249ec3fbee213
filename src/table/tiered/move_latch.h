// Keeps a move from taking a row away under a statement that reads the latest rows.
//
// A snapshot sees either all of a move or none of it. A locking read has no snapshot: if a move
// committed halfway through it, the statement could find a row in neither tier. So a statement that
// reads cold rows shares this latch until it ends, and a move commits only while it has the latch
// alone. A statement that the summary keeps away from the cold part takes no latch, and so never
// waits for a move. The move widens the summary first, and then waits for the statements that may
// have gone by the narrower one.
#pragma once

#include <array>
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>

#include "base/deadline.h"

namespace coldbase::table {

// Thread-safe.
class MoveLatch {
 public:
  // Around every statement that reads the latest rows. Enter comes before it reads the summary.
  std::size_t Enter() {
    const std::size_t phase = phase_;
    ++statements_[phase];
    return phase;
  }
  void Leave(std::size_t phase) { --statements_[phase]; }

  // Waits for a move that is committing, or trying to. Neither takes long.
  void Share();
  void Unshare();

  // Waits until the statements that have entered so far have left. Returns false at the deadline.
  bool AwaitEarlierStatements(Deadline deadline);
  // Holds off new sharers while it waits. One of those may have a row lock that an earlier sharer
  // is waiting for, so the deadline must be short. Returns false at the deadline.
  bool TryLock(Deadline deadline);
  void Unlock();

 private:
  std::atomic<std::size_t> phase_ = 0;
  std::array<std::atomic<std::uint64_t>, 2> statements_{};
  std::timed_mutex awaiting_;

  std::mutex mutex_;  // Guards the members below.
  std::condition_variable changed_;
  std::size_t sharers_ = 0;
  bool wanted_alone_ = false;
};

}  // namespace coldbase::table
