#pragma once

#include <chrono>

#include "base/deadline.h"
#include "hbase/client.h"

namespace coldbase::explore {

// The cluster that a command works on.
struct Site {
  hbase::Client& client;
  std::chrono::milliseconds timeout;

  // For one request: a whole command may take longer.
  Deadline Soon() const { return Deadline::After(timeout); }
};

}  // namespace coldbase::explore
