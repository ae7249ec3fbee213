#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <stop_token>
#include <thread>

#include "base/result.h"

namespace coldbase::db {

// A thread that repeats a step until it is destroyed. If the step returns true, it did some work
// and is repeated at once. Otherwise the thread pauses first. An error is logged unless it is the
// same as the previous one.
class BackgroundThread {
 public:
  using Step = std::function<Result<bool>(const std::stop_token&)>;

  explicit BackgroundThread(Step step);

  // Asks the thread to stop, without waiting. The destructor waits for the step to return.
  void RequestStop() { thread_.request_stop(); }

 private:
  void Loop(const std::stop_token& stop);

  Step step_;
  std::mutex mutex_;
  std::condition_variable_any pause_;
  std::jthread thread_;
};

}  // namespace coldbase::db
