// A wrong clock or a mistyped policy makes every row look old. So a removal of rows by their age
// that reaches much further than a regular run would needs --confirm-expiry.
#pragma once

#include <string>
#include <string_view>

#include "tiering/plan/policy.h"
#include "tiering/servers/servers.h"

namespace coldbase::tiering {

// Decides whether removing the rows that are older than `age` needs confirmation.
class RemovalGuard {
 public:
  // `key` is the policy key that gave the age.
  RemovalGuard(Servers& servers, std::string_view key, Span age);

  bool confirmed() const;
  // Whether the server's clock, or --now, is far ahead of the clock of the command's own machine.
  bool clock_is_ahead() const;
  // Regular runs would already have removed the rows from before this time.
  Time overdue_before() const { return clock_is_ahead() ? cutoff_ : StartOfDay(cutoff_ - step_); }
  // The day that --confirm-expiry must name.
  std::string day() const { return ShowTime(StartOfDay(cutoff_)); }

  Failure Refusal(std::string_view verb) const;

 private:
  Servers& servers_;
  std::string_view key_;
  Time cutoff_;
  Time step_;
};

// Refuses to move rows by age while the server's time, or --now, is far ahead of this machine's
// clock, unless --confirm-expiry is given. With such a time, even the newest rows would leave
// InnoDB.
Status CheckClockBeforeMove(Servers& servers, const TablePolicy& policy);

}  // namespace coldbase::tiering
