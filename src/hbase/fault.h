// Why one attempt failed, and what may be done about it.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/result.h"
#include "hbase/uri.h"

namespace coldbase::hbase {

// From the mildest to the gravest.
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

// A connection that could not be made, broke or fell silent.
Fault Unreachable(const Endpoint& server, std::string_view cause, bool maybe_executed);

// A reply that cannot be right. Nothing in it is believed.
Fault Malformed(const Endpoint& server);

// A ticket or a certificate of the client's own that is not to be had.
Fault LocalFault(Error error);

// An answer that is expected to change soon, such as a region that has no server.
Fault NotReady(const Endpoint& server, std::string_view what);

// For a read past Options::max_read_bytes.
Fault TooMuchToRead(std::size_t limit);

// A Java exception. Only the start of the first line of `text` is kept.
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
