// The one way that Coldbase reports failure.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <tl/expected.hpp>
#include <utility>

namespace coldbase {

enum class ErrorCode : std::uint8_t {
  kUnreachable,      // The store did not answer in time. Nothing was changed.
  kUnknownOutcome,   // A write was sent and not answered. It may have landed, or land later.
  kMissing,          // The store answered, and the thing is not there.
  kCorrupt,          // The thing is there, and its bytes are wrong.
  kNoSuchTable,      // No table has that name. Unlike kMissing, this does not suggest damage.
  kAlreadyExists,    // The name is taken.
  kInvalidArgument,  // The request or a setting is wrong.
  kUnsupported,      // A feature or format version that this build lacks.
  kRefused,          // The store said no: access rules, a quota, a full disk.
  kReadOnly,         // This process has been told to write nothing.
  kDuplicateKey,
  kConflict,  // A deadlock, or another server changed the same row. Retry the transaction.
  kLockTimeout,
  kTableChanged,    // The table was redefined or dropped after the caller saw it.
  kSnapshotTooOld,  // The snapshot's blocks have been reclaimed.
  kInterrupted,
  kInternal,
};

struct Error {
  ErrorCode code = ErrorCode::kInternal;
  std::string message;  // For an operator: the cause and, where there is one, the remedy.
};

template <typename T>
class [[nodiscard]] Result : public tl::expected<T, Error> {
 public:
  using tl::expected<T, Error>::expected;

  bool Is(ErrorCode code) const { return !this->has_value() && this->error().code == code; }
};

using Status = Result<void>;
using Failure = tl::unexpected<Error>;

inline Failure Fail(Error error) { return Failure(std::move(error)); }
inline Failure Fail(ErrorCode code, std::string message) {
  return Fail(Error{code, std::move(message)});
}

inline Failure InterruptedError() { return Fail(ErrorCode::kInterrupted, "interrupted"); }

// Turns kUnknownOutcome into kUnreachable. Use this when it makes no difference to the caller
// whether the failed write was applied.
inline Error AsDefiniteFailure(Error error) {
  if (error.code == ErrorCode::kUnknownOutcome) error.code = ErrorCode::kUnreachable;
  return error;
}

// Returns the same error, with "context: " in front of its message.
inline Failure WithContext(std::string_view context, const Error& error) {
  return Fail(error.code, std::string(context) + ": " + error.message);
}

}  // namespace coldbase

// Returns from the calling function if `expression`, a Result, failed.
#define CB_TRY(expression)                                   \
  do {                                                       \
    if (auto cb_result = (expression); !cb_result) {         \
      return ::coldbase::Fail(std::move(cb_result.error())); \
    }                                                        \
  } while (false)

// Returns from the calling function if `expression` failed, and otherwise moves its value into
// `target`, which may be a declaration.
#define CB_ASSIGN(target, expression) CB_ASSIGN_AS(CB_JOIN(cb_value, __LINE__), target, expression)

// NOLINTBEGIN(bugprone-macro-parentheses): a declaration cannot stand in parentheses.
#define CB_ASSIGN_AS(result, target, expression)                   \
  auto result = (expression);                                      \
  if (!result) return ::coldbase::Fail(std::move(result.error())); \
  target = std::move(*result)
// NOLINTEND(bugprone-macro-parentheses)

#define CB_JOIN(left, right) CB_JOIN_EXPANDED(left, right)
#define CB_JOIN_EXPANDED(left, right) left##right
