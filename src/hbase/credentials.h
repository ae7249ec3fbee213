#pragma once

#include <utility>

#include "hbase/security.h"
#include "hbase/ticket_office.h"
#include "hbase/tls.h"

namespace coldbase::hbase {

// What a client's connections, to HBase and to ZooKeeper, need to secure themselves. Thread-safe.
struct Credentials {
  explicit Credentials(Security given)
      : security(std::move(given)), tickets(security.identity), tls(security.tls_files) {}

  const Security security;
  TicketOffice tickets;
  TlsContexts tls;
};

}  // namespace coldbase::hbase
