#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <stop_token>
#include <thread>

#include "base/result.h"

namespace coldbase::db {

// A thread that repeats a step until it is destroyed: at once while the step says that it did some
// work, and otherwise after a pause. Errors are logged, once for as long as they stay the same.
class BackgroundThread {
 public:
  using Step = std::function<Result<bool>(const std::stop_token&)>;

  explicit BackgroundThread(Step step);

  // Destroying it waits for the step to return; this only asks.
  void RequestStop() { thread_.request_stop(); }

 private:
  void Loop(const std::stop_token& stop);

  Step step_;
  std::mutex mutex_;
  std::condition_variable_any pause_;
  std::jthread thread_;
};

}  // namespace coldbase::db
