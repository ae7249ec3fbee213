#pragma once

#include <algorithm>
#include <chrono>

namespace coldbase {

// The moment at which an operation gives up, all of its retries included.
class Deadline {
 public:
  using Clock = std::chrono::steady_clock;

  explicit Deadline(Clock::time_point when) : when_(when) {}
  static Deadline After(Clock::duration delay) { return Deadline(Clock::now() + delay); }

  Clock::time_point when() const { return when_; }
  bool Expired() const { return Clock::now() >= when_; }

  // The time left, rounded up and never negative.
  std::chrono::milliseconds Remaining() const {
    return std::max(std::chrono::ceil<std::chrono::milliseconds>(when_ - Clock::now()),
                    std::chrono::milliseconds::zero());
  }

  // This deadline, or `delay` from now if that is sooner.
  Deadline AtMost(Clock::duration delay) const {
    return Deadline(std::min(when_, Clock::now() + delay));
  }

 private:
  Clock::time_point when_;
};

}  // namespace coldbase
