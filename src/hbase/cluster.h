#pragma once

#include <chrono>
#include <memory>
#include <utility>

#include "base/deadline.h"
#include "hbase/credentials.h"
#include "hbase/locator.h"
#include "hbase/options.h"
#include "hbase/registry.h"
#include "hbase/retry.h"
#include "hbase/transport.h"

namespace coldbase::hbase {

// The state that all the operations of one client share.
struct Cluster {
  Cluster(Uri uri, const Options& options)
      : rpc_timeout(options.rpc_timeout),
        max_read_bytes(options.max_read_bytes),
        credentials(std::make_shared<Credentials>(uri.security)),
        transport(options, credentials),
        registry(std::move(uri), transport, *credentials),
        locator(transport, registry) {}

  Retry RetryUntil(Deadline deadline) const { return {deadline, rpc_timeout}; }

  const std::chrono::milliseconds rpc_timeout;
  const std::size_t max_read_bytes;
  const std::shared_ptr<Credentials> credentials;
  Transport transport;
  Registry registry;
  Locator locator;
};

}  // namespace coldbase::hbase
