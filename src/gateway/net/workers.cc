#include "gateway/net/workers.h"

#include <exception>

#include "base/log.h"

namespace coldbase::gateway {

Workers::Workers(Service& service, std::size_t threads) {
  while (threads_.size() < threads) {
    threads_.emplace_back([this, responder = service.NewResponder()](std::stop_token stop) mutable {
      // A condition_variable_any would do this, at the price of a second lock for every job.
      const std::stop_callback wake(stop, [this] {
        const std::scoped_lock lock(mutex_);
        posted_.notify_all();
      });
      while (const Job job = Take(stop)) {
        try {
          job(responder);
        } catch (const std::exception& exception) {
          Log(LogLevel::kError, exception.what());
        }
      }
    });
  }
}

void Workers::Post(Job job) {
  {
    const std::scoped_lock lock(mutex_);
    jobs_.push_back(std::move(job));
  }
  posted_.notify_one();
}

Workers::Job Workers::Take(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  posted_.wait(lock, [&] { return stop.stop_requested() || !jobs_.empty(); });
  if (jobs_.empty()) return nullptr;
  Job job = std::move(jobs_.front());
  jobs_.pop_front();
  return job;
}

}  // namespace coldbase::gateway
