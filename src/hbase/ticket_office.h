#pragma once

#include <future>
#include <memory>
#include <string_view>
#include <thread>

#include "base/result.h"
#include "hbase/security.h"

namespace coldbase::hbase {

class Ticket;

// Hands out Kerberos tickets and keeps them fresh. A call to a KDC cannot be interrupted, so all
// are made by a thread of its own, and no method here blocks. Thread-safe.
class TicketOffice {
 public:
  using Order = std::shared_future<Result<std::shared_ptr<const Ticket>>>;

  // The cause to give when an order is not ready by a deadline.
  static constexpr std::string_view kSlow =
      "no Kerberos ticket came in time; check the KDC, and the realm in krb5.conf";

  explicit TicketOffice(Identity identity);
  TicketOffice(const TicketOffice&) = delete;
  TicketOffice& operator=(const TicketOffice&) = delete;
  // A thread that is waiting for a KDC is left to end by itself.
  ~TicketOffice();

  // Ready at once while an earlier ticket is valid, whether or not a KDC answers. `host` takes the
  // place of _HOST in `principal`.
  Order Request(std::string_view principal, std::string_view host);
  // For a ticket that a server has turned down.
  void Discard(const Ticket& ticket);

 private:
  struct Desk;

  const std::shared_ptr<Desk> desk_;
  std::thread thread_;  // Started by the first request.
};

}  // namespace coldbase::hbase
