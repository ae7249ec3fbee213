#pragma once

#include <chrono>
#include <utility>

#include "base/deadline.h"
#include "hbase/locator.h"
#include "hbase/options.h"
#include "hbase/registry.h"
#include "hbase/retry.h"
#include "hbase/transport.h"

namespace coldbase::hbase {

// What a client's operations share.
struct Cluster {
  Cluster(Uri uri, const Options& options)
      : patience(options.patience),
        transport(options),
        registry(std::move(uri), transport),
        locator(transport, registry) {}

  Retry RetryUntil(Deadline deadline) const { return {deadline, patience}; }

  const std::chrono::milliseconds patience;
  Transport transport;
  Registry registry;
  Locator locator;
};

}  // namespace coldbase::hbase
