#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "gateway/calls/service.h"

namespace coldbase::gateway {

// The threads that wait for HBase. Destroying them waits for the jobs that have begun.
class Workers {
 public:
  using Job = std::function<void(Service::Responder&)>;

  Workers(Service& service, std::size_t threads);

  void Post(Job job);

 private:
  Job Take(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable posted_;
  std::deque<Job> jobs_;
  std::vector<std::jthread> threads_;
};

}  // namespace coldbase::gateway
