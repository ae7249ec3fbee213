// Running work on other threads, without a thread for each piece of work.
#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <future>
#include <memory>
#include <utility>

#include "base/guard.h"

namespace coldbase {

// A fixed number of threads, which all start in the constructor. The destructor waits for the work
// that has been posted. Thread-safe.
class ThreadPool {
 public:
  explicit ThreadPool(std::size_t threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  // `work` must not throw. Most callers want a Task, which returns a result.
  void Post(std::function<void()> work);

 private:
  struct Threads;  // Keeps Asio's headers, which are slow to compile, out of every other file.
  std::unique_ptr<Threads> threads_;
};

// One piece of work at a time, run in the background. `Outcome` is a Result or a Status, and an
// exception from the work becomes its error.
//
// If every thread of the pool is busy, the work may still be queued when its owner awaits it. The
// owner then runs the work itself. So a task may await another task without risk of deadlock, and
// a busy pool is never slower than no pool.
template <typename Outcome>
class Task {
 public:
  Task() = default;
  Task(Task&&) noexcept = default;
  Task& operator=(Task&&) = delete;
  // Cancels work that has not begun, and waits for work that has.
  ~Task() {
    if (started() && !job_->Claim()) outcome_.wait();
  }

  // With a null pool, the work is done by Await. Earlier work must have been awaited.
  template <typename Work>
  void Start(ThreadPool* pool, Work work) {
    auto job = std::make_shared<Job>();
    job->run = std::packaged_task<Outcome()>(
        [own = std::move(work)]() mutable -> Outcome { return CatchExceptions(own); });
    std::future<Outcome> outcome = job->run.get_future();
    if (pool != nullptr) {
      pool->Post([job] {
        if (job->Claim()) job->run();
      });
    }
    job_ = std::move(job);
    outcome_ = std::move(outcome);
  }

  bool started() const { return outcome_.valid(); }

  // Returns a default value if nothing was started.
  Outcome Await() {
    if (!started()) return Outcome();
    const std::shared_ptr<Job> job = std::move(job_);
    if (job->Claim()) job->run();
    return outcome_.get();
  }

 private:
  struct Job {
    std::packaged_task<Outcome()> run;
    std::atomic<bool> claimed = false;

    // True for the first caller, who then has the sole right to run the work.
    bool Claim() { return !claimed.exchange(true); }
  };

  std::shared_ptr<Job> job_;
  std::future<Outcome> outcome_;
};

}  // namespace coldbase
