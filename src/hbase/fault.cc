#include "hbase/fault.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>
#include <utility>

#include "base/text.h"

namespace coldbase::hbase {
namespace {

struct Rule {
  std::string_view exception;
  Remedy remedy;
  ErrorCode code;
  bool maybe_executed = false;
};

using enum Remedy;
using enum ErrorCode;

// How to react to each exception. `maybe_executed` may be false only if HBase raises the exception
// before it appends to its write-ahead log.
constexpr auto kRules = std::to_array<Rule>({
    {"MultiActionResultTooLarge", kResend, kUnreachable},
    {"CallQueueTooBigException", kWait, kUnreachable},
    {"CallDroppedException", kWait, kUnreachable},
    {"RegionTooBusyException", kWait, kUnreachable},
    {"RpcThrottlingException", kWait, kRefused},
    {"NotServingRegionException", kFindRegion, kUnreachable},
    {"RegionMovedException", kFindRegion, kUnreachable},
    {"RegionOpeningException", kFindRegion, kUnreachable},
    {"WrongRegionException", kFindRegion, kUnreachable},
    // HBase marks these "do not retry", but that applies only to the same scanner. We open a new
    // one.
    {"UnknownScannerException", kFindRegion, kUnreachable},
    {"OutOfOrderScannerNextException", kFindRegion, kUnreachable},
    {"ScannerResetException", kFindRegion, kUnreachable},
    {"LeaseException", kFindRegion, kUnreachable},
    {"PleaseHoldException", kAvoidServer, kUnreachable},
    {"ServerNotRunningYetException", kAvoidServer, kUnreachable},
    {"MasterNotRunningException", kAvoidServer, kUnreachable, true},
    {"MasterStoppedException", kAvoidServer, kUnreachable, true},
    {"RegionServerStoppedException", kAvoidServer, kUnreachable, true},
    {"RegionServerAbortedException", kAvoidServer, kUnreachable, true},
    {"TableNotFoundException", kGiveUp, kMissing},
    {"NamespaceNotFoundException", kGiveUp, kMissing},
    {"TableExistsException", kGiveUp, kAlreadyExists},
    {"NamespaceExistException", kGiveUp, kAlreadyExists},
    {"NoSuchColumnFamilyException", kGiveUp, kInvalidArgument},
    {"FailedSanityCheckException", kGiveUp, kInvalidArgument},
    {"RequestTooBigException", kGiveUp, kInvalidArgument},
    {"IllegalArgumentException", kGiveUp, kInvalidArgument, true},
    {"AccessDeniedException", kGiveUp, kRefused},
    {"QuotaExceededException", kGiveUp, kRefused},
    {"SpaceLimitingException", kGiveUp, kRefused},
    {"ConstraintException", kGiveUp, kRefused},
    {"TableNotEnabledException", kGiveUp, kRefused},
    {"TableNotDisabledException", kGiveUp, kRefused},
    {"BadAuthException", kGiveUp, kRefused},
    // Within a batch, HBase leaves out the "do not retry" mark that these would carry.
    {"DoNotRetryIOException", kGiveUp, kRefused, true},
    {"RowTooBigException", kGiveUp, kRefused, true},
});

Rule RuleFor(std::string_view exception, std::string_view text, bool do_not_retry) {
  // HBase wraps a corruption error in whichever exception the reader raised, so search the text.
  if (Contains(text, ".CorruptHFileException") || Contains(text, ".ChecksumException")) {
    return {exception, kGiveUp, kCorrupt, true};
  }
  const auto* const rule = std::ranges::find(kRules, exception, &Rule::exception);
  if (rule != kRules.end()) return *rule;
  if (do_not_retry) return {exception, kGiveUp, kRefused, true};
  return {exception, kFindRegion, kUnreachable, true};
}

std::string Excerpt(std::string_view text, std::size_t max_bytes) {
  text = text.substr(0, text.find('\n'));
  std::string excerpt(text.substr(0, max_bytes));
  std::ranges::replace_if(excerpt, [](char byte) { return byte < ' ' || byte > '~'; }, '?');
  return text.size() > max_bytes ? excerpt + "..." : excerpt;
}

}  // namespace

Fault Unreachable(const Endpoint& server, std::string_view cause, bool maybe_executed) {
  return {{kUnreachable, fmt::format("cannot reach HBase at {}: {}", server.ToString(), cause)},
          kAvoidServer,
          maybe_executed};
}

Fault Malformed(const Endpoint& server) {
  return Unreachable(server, "it sent a malformed reply", /*maybe_executed=*/true);
}

Fault LocalFault(Error error) {
  const Remedy remedy = error.code == kUnreachable ? kWait : kGiveUp;
  return {std::move(error), remedy};
}

Fault NotReady(const Endpoint& server, std::string_view what) {
  return {{kUnreachable, fmt::format("HBase at {} is not ready: {}", server.ToString(), what)},
          kFindRegion};
}

Fault TooMuchToRead(std::size_t limit) {
  return {{kRefused, fmt::format("more than {} bytes would be read at once; ask for fewer rows or "
                                 "columns",
                                 limit)}};
}

Fault FromException(const Endpoint& server, std::string_view java_class, std::string_view text,
                    bool do_not_retry) {
  const std::string_view exception = java_class.substr(java_class.rfind('.') + 1);
  const Rule rule = RuleFor(exception, text, do_not_retry);
  // The text repeats the class, and does so twice if the exception was rethrown.
  const std::string label = std::string(java_class) + ": ";
  while (text.starts_with(label)) text.remove_prefix(label.size());
  std::string message = fmt::format("HBase at {} answered {}: {}", server.ToString(),
                                    Excerpt(exception, 48), Excerpt(text, 160));
  if (exception == "AccessDeniedException" && Contains(text, "Authentication is required")) {
    message += "; add server_principal=hbase/_HOST@REALM and keytab=FILE to the URI";
  }
  if (exception == "SpaceLimitingException") {
    message +=
        "; raise the quota, or free space. For HBASE tables: drop one, set hbase_drop_retention to "
        "0, and run HBase's major_compact on the table `blocks`";
  }
  return {{rule.code, std::move(message)}, rule.remedy, rule.maybe_executed};
}

}  // namespace coldbase::hbase
