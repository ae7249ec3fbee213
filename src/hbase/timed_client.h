#pragma once

#include <chrono>

#include "base/deadline.h"
#include "hbase/client.h"

namespace coldbase::hbase {

// A client, and the timeout that a command applies to each request.
struct TimedClient {
  Client& client;
  std::chrono::milliseconds timeout;

  // Returns the deadline for one request. A whole command may take longer.
  Deadline NewDeadline() const { return Deadline::After(timeout); }
};

}  // namespace coldbase::hbase
