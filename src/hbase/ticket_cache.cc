#include "hbase/ticket_cache.h"

#include <pthread.h>

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "base/guard.h"
#include "base/log.h"
#include "base/text.h"
#include "hbase/kerberos.h"

namespace coldbase::hbase {

struct TicketCache::State {
  using Outcome = Result<std::shared_ptr<const Ticket>>;

  // After a failure, callers get the same error for this long, to limit the load on the KDC.
  static constexpr std::chrono::seconds kRetryDelay{1};

  struct Service {
    std::shared_ptr<const Ticket> ticket;
    Future request;  // The most recent request to the KDC.
    Validity::Clock::time_point retry_after;
    bool requested = false;
  };

  explicit State(Identity identity) : login(std::move(identity)) {}

  void RunBackgroundThread() {
    pthread_setname_np(pthread_self(), "hbase-kerberos");
    std::unique_lock lock(mutex);
    const auto has_work = [this] { return closed || !requests.empty(); };
    while (true) {
      if (const auto due = login.due()) {
        wake.wait_until(lock, *due, has_work);
      } else {
        wake.wait(lock, has_work);
      }
      if (closed) return;
      if (requests.empty()) {
        RenewLogin(lock);
      } else {
        FetchNextTicket(lock);
      }
    }
  }

  template <typename Function>
  auto CallKdcUnlocked(std::unique_lock<std::mutex>& lock, const Function& function) {
    busy = true;
    lock.unlock();
    auto outcome = CatchExceptions(function);
    lock.lock();
    busy = false;
    return outcome;
  }

  void RenewLogin(std::unique_lock<std::mutex>& lock) {
    const Status renewed = CallKdcUnlocked(lock, [this] { return login.RefreshIfDue(); });
    if (!renewed && !closed) Log(LogLevel::kWarning, renewed.error().message);
  }

  void FetchNextTicket(std::unique_lock<std::mutex>& lock) {
    auto request = std::move(requests.front());
    requests.pop_front();
    Outcome outcome = CallKdcUnlocked(lock, [&] { return login.TicketFor(request.first); });
    Service& service = services.at(request.first);
    service.requested = false;
    service.retry_after = {};
    if (outcome) {
      service.ticket = *outcome;
    } else {
      service.retry_after = Validity::Clock::now() + kRetryDelay;
    }
    request.second.set_value(std::move(outcome));
  }

  Login login;  // Only the background thread uses this.

  std::mutex mutex;
  std::condition_variable wake;
  std::map<std::string, Service> services;
  std::deque<std::pair<std::string, std::promise<Outcome>>> requests;
  bool busy = false;
  bool closed = false;
};

TicketCache::TicketCache(Identity identity)
    : state_(std::make_shared<State>(std::move(identity))) {}

TicketCache::~TicketCache() {
  if (!thread_.joinable()) return;
  std::unique_lock lock(state_->mutex);
  state_->closed = true;
  state_->wake.notify_one();
  const bool busy = state_->busy;
  lock.unlock();
  if (busy) {
    thread_.detach();
  } else {
    thread_.join();
  }
}

TicketCache::Future TicketCache::Request(std::string_view principal, std::string_view host) {
  constexpr std::string_view kHost = "/_HOST";
  std::string name(principal);
  if (const std::size_t at = name.find(kHost); at != std::string::npos) {
    name.replace(at + 1, kHost.size() - 1, Lower(host));
  }

  const std::lock_guard lock(state_->mutex);
  if (!thread_.joinable())
    thread_ = std::thread([state = state_] { state->RunBackgroundThread(); });
  State::Service& service = state_->services[name];
  const auto now = Validity::Clock::now();
  const Validity validity = service.ticket ? service.ticket->validity() : Validity();
  if (now >= validity.due && now >= service.retry_after && !service.requested) {
    service.request = state_->requests.emplace_back(name, std::promise<State::Outcome>())
                          .second.get_future()
                          .share();
    service.requested = true;
    state_->wake.notify_one();
  }
  if (now >= validity.end) return service.request;
  std::promise<State::Outcome> cached;
  cached.set_value(service.ticket);
  return cached.get_future().share();
}

void TicketCache::Discard(const Ticket& ticket) {
  const std::lock_guard lock(state_->mutex);
  auto& cached = state_->services.at(ticket.service()).ticket;
  if (cached.get() == &ticket) cached.reset();
}

}  // namespace coldbase::hbase
