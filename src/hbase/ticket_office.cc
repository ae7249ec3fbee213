#include "hbase/ticket_office.h"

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

struct TicketOffice::Desk {
  using Outcome = Result<std::shared_ptr<const Ticket>>;

  // A failure is repeated to callers for this long, to spare the KDC.
  static constexpr std::chrono::seconds kRest{1};

  struct Service {
    std::shared_ptr<const Ticket> ticket;
    Order order;  // The latest.
    Validity::Clock::time_point next_order;
    bool ordered = false;
  };

  explicit Desk(Identity identity) : login(std::move(identity)) {}

  void Serve() {
    pthread_setname_np(pthread_self(), "hbase-kerberos");
    std::unique_lock lock(mutex);
    const auto called = [this] { return closed || !orders.empty(); };
    while (true) {
      if (const auto due = login.due()) {
        wake.wait_until(lock, *due, called);
      } else {
        wake.wait(lock, called);
      }
      if (closed) return;
      if (orders.empty()) {
        Renew(lock);
      } else {
        Fill(lock);
      }
    }
  }

  template <typename Function>
  auto AtTheKdc(std::unique_lock<std::mutex>& lock, const Function& function) {
    busy = true;
    lock.unlock();
    auto outcome = Guarded(function);
    lock.lock();
    busy = false;
    return outcome;
  }

  void Renew(std::unique_lock<std::mutex>& lock) {
    const Status renewed = AtTheKdc(lock, [this] { return login.KeepFresh(); });
    if (!renewed && !closed) Log(LogLevel::kWarning, renewed.error().message);
  }

  void Fill(std::unique_lock<std::mutex>& lock) {
    auto order = std::move(orders.front());
    orders.pop_front();
    Outcome outcome = AtTheKdc(lock, [&] { return login.TicketFor(order.first); });
    Service& service = services.at(order.first);
    service.ordered = false;
    service.next_order = {};
    if (outcome) {
      service.ticket = *outcome;
    } else {
      service.next_order = Validity::Clock::now() + kRest;
    }
    order.second.set_value(std::move(outcome));
  }

  Login login;  // The thread's alone.

  std::mutex mutex;
  std::condition_variable wake;
  std::map<std::string, Service> services;
  std::deque<std::pair<std::string, std::promise<Outcome>>> orders;
  bool busy = false;
  bool closed = false;
};

TicketOffice::TicketOffice(Identity identity)
    : desk_(std::make_shared<Desk>(std::move(identity))) {}

TicketOffice::~TicketOffice() {
  if (!thread_.joinable()) return;
  std::unique_lock lock(desk_->mutex);
  desk_->closed = true;
  desk_->wake.notify_one();
  const bool busy = desk_->busy;
  lock.unlock();
  if (busy) {
    thread_.detach();
  } else {
    thread_.join();
  }
}

TicketOffice::Order TicketOffice::Request(std::string_view principal, std::string_view host) {
  constexpr std::string_view kHost = "/_HOST";
  std::string name(principal);
  if (const std::size_t at = name.find(kHost); at != std::string::npos) {
    name.replace(at + 1, kHost.size() - 1, Lower(host));
  }

  const std::lock_guard lock(desk_->mutex);
  if (!thread_.joinable()) thread_ = std::thread([desk = desk_] { desk->Serve(); });
  Desk::Service& service = desk_->services[name];
  const auto now = Validity::Clock::now();
  const Validity validity = service.ticket ? service.ticket->validity() : Validity();
  if (now >= validity.due && now >= service.next_order && !service.ordered) {
    service.order =
        desk_->orders.emplace_back(name, std::promise<Desk::Outcome>()).second.get_future().share();
    service.ordered = true;
    desk_->wake.notify_one();
  }
  if (now >= validity.end) return service.order;
  std::promise<Desk::Outcome> held;
  held.set_value(service.ticket);
  return held.get_future().share();
}

void TicketOffice::Discard(const Ticket& ticket) {
  const std::lock_guard lock(desk_->mutex);
  auto& held = desk_->services.at(ticket.service()).ticket;
  if (held.get() == &ticket) held.reset();
}

}  // namespace coldbase::hbase
