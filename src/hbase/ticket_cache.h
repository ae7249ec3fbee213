#pragma once

#include <future>
#include <memory>
#include <string_view>
#include <thread>

#include "base/result.h"
#include "hbase/security.h"

namespace coldbase::hbase {

class Ticket;

// Caches Kerberos service tickets, and refreshes them before they expire. A call to a KDC cannot be
// interrupted, so a background thread makes all such calls, and no method here blocks. Thread-safe.
class TicketCache {
 public:
  using Future = std::shared_future<Result<std::shared_ptr<const Ticket>>>;

  // The cause to report when a ticket is not ready by a deadline.
  static constexpr std::string_view kTimeoutCause =
      "no Kerberos ticket came in time; check the KDC, and the realm in krb5.conf";

  explicit TicketCache(Identity identity);
  TicketCache(const TicketCache&) = delete;
  TicketCache& operator=(const TicketCache&) = delete;
  // If the background thread is waiting for a KDC, it is detached and ends by itself.
  ~TicketCache();

  // Returns the ticket for `principal`, with _HOST replaced by `host`. While a cached ticket is
  // valid, the future is ready at once, even if the KDC is down.
  Future Request(std::string_view principal, std::string_view host);
  // Evicts a ticket that a server has rejected.
  void Discard(const Ticket& ticket);

 private:
  struct State;

  const std::shared_ptr<State> state_;
  std::thread thread_;  // Started by the first request.
};

}  // namespace coldbase::hbase
