#include "mariadb/errors.h"

#include <fmt/core.h>

#include "base/log.h"
#include "mariadb/workarounds/parallel_replication.h"

namespace coldbase::mariadb {
namespace {

uint SqlError(ErrorCode code) {
  switch (code) {
    case ErrorCode::kUnreachable:
      return ER_GET_TEMPORARY_ERRMSG;
    case ErrorCode::kUnknownOutcome:
      return ER_ERROR_DURING_COMMIT;
    case ErrorCode::kCorrupt:
      return ER_TABLE_CORRUPT;
    case ErrorCode::kAlreadyExists:
      return ER_TABLE_EXISTS_ERROR;
    case ErrorCode::kUnsupported:
      return ER_NOT_SUPPORTED_YET;
    case ErrorCode::kReadOnly:
      return ER_OPTION_PREVENTS_STATEMENT;
    case ErrorCode::kDuplicateKey:
      return ER_DUP_ENTRY;
    case ErrorCode::kConflict:
      return ER_LOCK_DEADLOCK;
    case ErrorCode::kLockTimeout:
      return ER_LOCK_WAIT_TIMEOUT;
    case ErrorCode::kTableChanged:
      return ER_TABLE_DEF_CHANGED;
    default:
      return ER_GET_ERRMSG;
  }
}

bool MustNotBeRetried(const Error& error) {
  return (error.code == ErrorCode::kUnreachable || error.code == ErrorCode::kUnknownOutcome) &&
         ReplicationIsStopping(current_thd);
}

}  // namespace

int ToHandlerError(const Engine& engine, THD* thd, const Error& error) {
  // The server's own messages for these errors do not say which other server holds the lock.
  if ((error.code == ErrorCode::kConflict || error.code == ErrorCode::kLockTimeout) &&
      engine.database->shared())
    Warn(thd, error.message);
  switch (error.code) {
    case ErrorCode::kDuplicateKey:
      return HA_ERR_FOUND_DUPP_KEY;
    case ErrorCode::kConflict:
      thd->mark_transaction_to_rollback(true);
      return HA_ERR_LOCK_DEADLOCK;
    case ErrorCode::kLockTimeout:
      return HA_ERR_LOCK_WAIT_TIMEOUT;
    case ErrorCode::kTableChanged:
      return HA_ERR_TABLE_DEF_CHANGED;
    case ErrorCode::kInterrupted:
      return HA_ERR_ABORTED_BY_USER;
    default:
      return kOwnError;
  }
}

void Raise(const Error& error, std::string_view subject, myf flags) {
  const std::string_view doubt =
      error.code == ErrorCode::kUnknownOutcome
          ? "the outcome is unknown, so look whether the change is there before repeating it: "
          : "";
  const std::string text =
      fmt::format("{}{}{}{}", subject, subject.empty() ? "" : ": ", doubt, error.message);
  if (error.code == ErrorCode::kCorrupt || error.code == ErrorCode::kInternal) {
    Log(LogLevel::kError, text);
  }
  const uint number = MustNotBeRetried(error) ? ER_GET_ERRMSG : SqlError(error.code);
  my_printf_error(number, "HBASE%s %s", flags, subject.empty() ? ":" : "", text.c_str());
}

void Warn(THD* thd, std::string_view text) {
  // Strict mode would turn the warning into an error, although the statement has taken effect.
  const Abort_on_warning_instant_set lenient(thd, false);
  push_warning(thd, Sql_condition::WARN_LEVEL_WARN, ER_GET_ERRMSG,
               fmt::format("HBASE: {}", text).c_str());
}

std::string Subject(const TABLE_SHARE& share) {
  return fmt::format("table `{}`.`{}`", std::string_view(share.db.str, share.db.length),
                     std::string_view(share.table_name.str, share.table_name.length));
}

}  // namespace coldbase::mariadb
