#include "hbase/retry.h"

#include <algorithm>
#include <cstdint>
#include <thread>

#include "base/random.h"
#include "base/traffic.h"

namespace coldbase::hbase {
namespace {

using std::chrono::milliseconds;

// The cap is low, so that a waiting statement resumes soon after HBase recovers.
constexpr milliseconds kMaxPause{1000};
// An attempt with less time than this would time out even on a healthy server.
constexpr milliseconds kMinAttempt{10};

}  // namespace

Status Retry::BackOff(const Fault& fault) {
  if (fault.remedy == Remedy::kGiveUp) return Fail(fault.error);
  // If the overall deadline cut this attempt short, report the previous attempt's error, which is
  // more informative.
  if (!cause_ || !fault.timed_out || !deadline_.Expired()) cause_ = fault.error;
  const milliseconds remaining = deadline_.Remaining();
  if (remaining < 2 * kMinAttempt) return Fail(*cause_);
  ++TrafficCounters().retries;
  if (fault.timed_out) rpc_timeout_ *= 2;
  if (fault.remedy == Remedy::kResend) return {};

  // Jitter keeps callers that failed together from retrying together.
  const auto percent = static_cast<std::int64_t>(50 + (RandomId() % 51));
  std::this_thread::sleep_for(std::min(pause_ * percent / 100, remaining / 2));
  pause_ = std::min(pause_ * 2, kMaxPause);
  return {};
}

}  // namespace coldbase::hbase
