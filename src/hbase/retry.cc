#include "hbase/retry.h"

#include <algorithm>
#include <cstdint>
#include <thread>

#include "base/random.h"
#include "base/traffic.h"

namespace coldbase::hbase {
namespace {

using std::chrono::milliseconds;

// Low, so that a waiting statement goes on soon after HBase returns.
constexpr milliseconds kMaxPause{1000};
// Less time than this tells nothing about a server.
constexpr milliseconds kShortestAttempt{10};

}  // namespace

Status Retry::BackOff(const Fault& fault) {
  if (fault.remedy == Remedy::kGiveUp) return Fail(fault.error);
  // An attempt that the deadline cut short says less than the one before it.
  if (!cause_ || !fault.timed_out || !deadline_.Expired()) cause_ = fault.error;
  const milliseconds remaining = deadline_.Remaining();
  if (remaining < 2 * kShortestAttempt) return Fail(*cause_);
  ++TheTraffic().retries;
  if (fault.timed_out) patience_ *= 2;
  if (fault.remedy == Remedy::kResend) return {};

  // The random part keeps callers that failed together from returning together.
  const auto percent = static_cast<std::int64_t>(50 + (RandomId() % 51));
  std::this_thread::sleep_for(std::min(pause_ * percent / 100, remaining / 2));
  pause_ = std::min(pause_ * 2, kMaxPause);
  return {};
}

}  // namespace coldbase::hbase
