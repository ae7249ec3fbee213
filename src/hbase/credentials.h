#pragma once

#include <utility>

#include "hbase/security.h"
#include "hbase/ticket_cache.h"
#include "hbase/tls.h"

namespace coldbase::hbase {

// The tickets and certificates that secure a client's connections to HBase and ZooKeeper.
// Thread-safe.
struct Credentials {
  explicit Credentials(Security given)
      : security(std::move(given)), tickets(security.identity), tls(security.tls_files) {}

  const Security security;
  TicketCache tickets;
  TlsContexts tls;
};

}  // namespace coldbase::hbase
