#include "tiering/servers/removal_guard.h"

#include <fmt/core.h>

#include <algorithm>
#include <ctime>

#include "base/text.h"

namespace coldbase::tiering {
namespace {

// A run's cutoff normally lies only a little after the previous run's. Without confirmation, that
// step may be half of the policy's age limit, clamped to this range. The upper end allows for a
// monthly schedule.
constexpr Time kMinStep = 2 * kDay;
constexpr Time kMaxStep = 35 * kDay;

}  // namespace

RemovalGuard::RemovalGuard(Servers& servers, std::string_view key, Span age)
    : servers_(servers),
      key_(key),
      cutoff_(Add(servers.now(), age * -1)),
      step_(std::clamp(age.RoughSeconds() / 2, kMinStep, kMaxStep)) {}

bool RemovalGuard::confirmed() const {
  const std::optional<Time>& date = servers_.options().confirmed_expiry;
  return date && StartOfDay(cutoff_) <= *date;
}

bool RemovalGuard::clock_is_ahead() const { return servers_.now() - std::time(nullptr) > step_; }

Failure RemovalGuard::Refusal(std::string_view verb) const {
  const std::string reason = clock_is_ahead() ? "that time is far ahead of this machine's clock"
                                              : fmt::format("that covers more than {} in one run",
                                                            FormatCount(step_ / kDay, "day"));
  return Refuse(fmt::format(
      "taking the time to be {0}, {1} would {2} from before {3}, and {4}; check the clocks, "
      "--now and the policy, and if this is meant, run again with --confirm-expiry {3}",
      ShowTime(servers_.now()), key_, verb, day(), reason));
}

Status CheckClockBeforeMove(Servers& servers, const TablePolicy& policy) {
  if (!policy.keep_hot) return {};
  const RemovalGuard move(servers, "keep_hot", *policy.keep_hot);
  // A single --confirm-expiry covers both the move and the expiry. The day to ask for is the
  // expiry's, which is the earlier, so that confirming it permits no more deletion than this run
  // needs.
  const RemovalGuard last =
      policy.keep_cold ? RemovalGuard(servers, "keep_cold", *policy.keep_cold) : move;
  if (last.confirmed() || !(move.clock_is_ahead() || last.clock_is_ahead())) return {};
  return Refuse(fmt::format(
      "taking the time to be {}, keep_hot would move the rows from before {}{}, and that time is "
      "far ahead of this machine's clock; check the clocks and --now, and if this is meant, run "
      "again with --confirm-expiry {}",
      ShowTime(servers.now()), move.day(),
      policy.keep_cold ? ", keep_cold would delete those from before " + last.day() : "",
      last.day()));
}

}  // namespace coldbase::tiering
