#pragma once

#include <future>
#include <memory>
#include <utility>

#include "base/guard.h"

namespace coldbase {

// One piece of work at a time on another thread. `Outcome` is a Result. Destroying the errand waits
// for work that has begun.
template <typename Outcome>
class Errand {
 public:
  // Without `parallel`, or if no thread can be had, the work is done by Await. Earlier work must
  // have been awaited.
  template <typename Work>
  void Start(bool parallel, Work work) {
    const auto policy =
        parallel ? std::launch::async | std::launch::deferred : std::launch::deferred;
    // Shared and copied, because std::async falls back on a function that it has moved from.
    const auto run = [own = std::make_shared<Work>(std::move(work))] { return Guarded(*own); };
    outcome_ = std::async(policy, run);
  }

  bool started() const { return outcome_.valid(); }
  // A default value if nothing was started.
  Outcome Await() { return started() ? outcome_.get() : Outcome(); }

 private:
  std::future<Outcome> outcome_;
};

}  // namespace coldbase
