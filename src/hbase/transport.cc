#include "hbase/transport.h"

#include <pthread.h>

#include <asio/executor_work_guard.hpp>
#include <asio/post.hpp>
#include <exception>
#include <map>
#include <thread>
#include <utility>
#include <vector>

#include "base/log.h"
#include "hbase/connection.h"

namespace coldbase::hbase {

class Transport::Network {
 public:
  Network(Options options, std::shared_ptr<Credentials> credentials)
      : options_(std::move(options)),
        credentials_(std::move(credentials)),
        thread_([this] { Run(); }) {}
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;

  ~Network() {
    context_.stop();
    thread_.join();
    CloseAll("the client is shutting down");
  }

  void Post(const Endpoint& server, Request request, Deadline deadline, Callback done) {
    asio::post(context_, [this, server, deadline, request = std::move(request),
                          done = std::move(done)]() mutable {
      Dispatch(server, std::move(request), deadline, std::move(done));
    });
  }

 private:
  using Pool = std::vector<std::shared_ptr<Connection>>;

  void Run() {
    pthread_setname_np(pthread_self(), "hbase-network");
    while (!context_.stopped()) {
      try {
        context_.run();
      } catch (const std::exception& exception) {
        // The exception left some connection in an inconsistent state. We cannot tell which, so
        // close them all.
        Log(LogLevel::kError, exception.what());
        CloseAll(exception.what());
      }
    }
  }

  void Dispatch(const Endpoint& server, Request request, Deadline deadline, Callback done) {
    if (deadline.Expired()) {
      Fault fault = Unreachable(server, "no time was left to ask", /*maybe_executed=*/false);
      fault.remedy = Remedy::kWait;
      fault.timed_out = true;
      done(Faulted(std::move(fault)));
      return;
    }
    Pool& pool = pools_[{server, request.service}];
    if (Connection* const connection = Choose(pool)) {
      connection->Send(std::move(request), deadline, std::move(done));
      return;
    }
    const auto connection =
        std::make_shared<Connection>(context_, server,
                                     std::make_shared<Handshake>(context_, *credentials_, server,
                                                                 request.service, options_.user));
    pool.push_back(connection);
    connection->Send(std::move(request), deadline, std::move(done));
    connection->Open(options_.route ? options_.route(server) : server);
  }

  // Returns the least loaded connection, so that a small call does not queue behind a large one.
  // Returns null if the caller should open another connection.
  Connection* Choose(Pool& pool) const {
    std::erase_if(pool, [](const auto& connection) { return connection->closed(); });
    Connection* best = nullptr;
    std::size_t usable = 0;
    for (const auto& connection : pool) {
      if (!connection->accepts_calls()) continue;
      ++usable;
      if (best == nullptr || connection->load() < best->load()) best = connection.get();
    }
    const bool busy = best != nullptr && best->load() > 0;
    return busy && usable < options_.connections_per_server ? nullptr : best;
  }

  void CloseAll(std::string_view cause) noexcept {
    for (const auto& [key, pool] : pools_) {
      for (const auto& connection : pool) {
        try {
          connection->Close(Unreachable(key.first, cause, /*maybe_executed=*/true));
        } catch (const std::exception& exception) {
          Log(LogLevel::kError, exception.what());
        }
      }
    }
    pools_.clear();
  }

  const Options options_;
  const std::shared_ptr<Credentials> credentials_;
  asio::io_context context_{1};
  asio::executor_work_guard<asio::io_context::executor_type> keep_running_{context_.get_executor()};
  std::map<std::pair<Endpoint, Service>, Pool> pools_;
  std::thread thread_;
};

Attempt<Reply> Transport::Pending::Wait() {
  // The network thread answers by the deadline, unless it has run out of memory.
  if (outcome_.wait_until(deadline_.when() + std::chrono::seconds(1)) ==
      std::future_status::ready) {
    try {
      return outcome_.get();
    } catch (const std::future_error& error) {
      Log(LogLevel::kError, error.what());
    }
  }
  return Faulted(Unreachable(server_, "the client lost track of a call", /*maybe_executed=*/true));
}

Transport::Transport(Options options, std::shared_ptr<Credentials> credentials)
    : network_(std::make_unique<Network>(std::move(options), std::move(credentials))) {}

Transport::~Transport() = default;

void Transport::Send(const Endpoint& server, Request request, Deadline deadline, Callback done) {
  network_->Post(server, std::move(request), deadline, std::move(done));
}

Transport::Pending Transport::Start(const Endpoint& server, Request request, Deadline deadline) {
  auto promise = std::make_shared<std::promise<Attempt<Reply>>>();
  Pending pending(server, deadline);
  pending.outcome_ = promise->get_future();
  Send(server, std::move(request), deadline,
       [promise = std::move(promise)](Attempt<Reply> outcome) {
         promise->set_value(std::move(outcome));
       });
  return pending;
}

}  // namespace coldbase::hbase
