#pragma once

#include <chrono>
#include <optional>

#include "base/deadline.h"
#include "base/result.h"
#include "hbase/fault.h"

namespace coldbase::hbase {

// Retries one operation with exponential backoff, until its deadline.
class Retry {
 public:
  Retry(Deadline deadline, std::chrono::milliseconds rpc_timeout)
      : deadline_(deadline), rpc_timeout_(rpc_timeout) {}

  // The deadline for a call that starts now.
  Deadline ForCall() const { return deadline_.AtMost(rpc_timeout_); }

  // Sleeps until it is time for another attempt, or fails if there is to be none.
  Status BackOff(const Fault& fault);

  // Repeats `attempt`, which must be idempotent, until it succeeds or BackOff fails.
  template <typename Function>
  auto Run(const Function& attempt) -> Result<typename decltype(attempt())::value_type> {
    while (true) {
      auto outcome = attempt();
      if (outcome) return std::move(*outcome);
      CB_TRY(BackOff(outcome.error()));
    }
  }

 private:
  Deadline deadline_;
  std::chrono::milliseconds rpc_timeout_;
  std::chrono::milliseconds pause_{2};
  std::optional<Error> cause_;
};

}  // namespace coldbase::hbase
