// Why one attempt failed, and what may be done about it.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/result.h"
#include "hbase/uri.h"

namespace coldbase::hbase {

// Ordered from the least severe to the most severe.
enum class Remedy : std::uint8_t {
  kResend,       // Try again at once.
  kWait,         // Try the same server later.
  kFindRegion,   // Look the region up again.
  kAvoidServer,  // Look up again everything that this server held.
  kGiveUp,
};

struct Fault {
  Error error;  // What the caller is told if this is the last attempt.
  Remedy remedy = Remedy::kGiveUp;
  // False only where it is certain that the server has not carried out the call, and never will.
  bool maybe_executed = false;
  bool timed_out = false;
};

template <typename T>
using Attempt = tl::expected<T, Fault>;

inline tl::unexpected<Fault> Faulted(Fault fault) { return tl::unexpected(std::move(fault)); }

// The fault for a connection that could not be opened, broke or timed out.
Fault Unreachable(const Endpoint& server, std::string_view cause, bool maybe_executed);

// The fault for a malformed reply. The call may have been executed, whatever the reply says.
Fault Malformed(const Endpoint& server);

// The fault for a failure to obtain the client's own Kerberos ticket or TLS certificate.
Fault LocalFault(Error error);

// The fault for a transient state, such as a region that has no server.
Fault NotReady(const Endpoint& server, std::string_view what);

// The fault for a read that exceeds Options::max_read_bytes.
Fault TooMuchToRead(std::size_t limit);

// Classifies a Java exception from the server. Only the start of the first line of `text` is kept.
Fault FromException(const Endpoint& server, std::string_view java_class, std::string_view text,
                    bool do_not_retry = false);

}  // namespace coldbase::hbase

// As CB_ASSIGN, for an Attempt in a function that returns one.
#define CB_ATTEMPT(target, expression) \
  CB_ATTEMPT_AS(CB_JOIN(cb_attempt, __LINE__), target, expression)

// NOLINTBEGIN(bugprone-macro-parentheses): a declaration cannot stand in parentheses.
#define CB_ATTEMPT_AS(attempt, target, expression)                             \
  auto attempt = (expression);                                                 \
  if (!attempt) return ::coldbase::hbase::Faulted(std::move(attempt.error())); \
  target = std::move(*attempt)
// NOLINTEND(bugprone-macro-parentheses)
