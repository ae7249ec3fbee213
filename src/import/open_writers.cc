#include "import/open_writers.h"

#include <fmt/format.h>
#include <mysqld_error.h>

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/deadline.h"
#include "base/interrupt.h"

namespace coldbase::imports {
namespace {

// InnoDB refreshes its list of transactions only after nobody has read it for 100 ms.
constexpr std::chrono::milliseconds kWriterPoll(250);
constexpr std::string_view kOverlapRemedy =
    "or give --overlap N to every run, with N large enough to cover the rows that commit late";

// The connection id of each writing transaction, by the transaction's id.
using Writers = std::map<std::string, std::string>;

// Returns the transactions that are writing, or nullopt if InnoDB's list may be stale. InnoDB
// serves information_schema.innodb_trx from a cache. The cache is known to be fresh enough if it
// shows this very query as the statement of this session's transaction.
Result<std::optional<Writers>> ListWriters(sql::Connection& server) {
  const auto transactions = server.Query(
      "SELECT trx_id, trx_mysql_thread_id, trx_id <> 0 AND trx_lock_structs + trx_rows_modified > "
      "0, trx_mysql_thread_id = CONNECTION_ID() AND trx_query LIKE '%trx_lock_structs%' FROM "
      "information_schema.innodb_trx");
  if (!transactions && server.error_number() == ER_SPECIFIC_ACCESS_DENIED_ERROR) {
    return Fail(
        ErrorCode::kRefused,
        fmt::format("--incremental would miss a row that commits late, because this account "
                    "cannot see open transactions; grant it PROCESS, {}",
                    kOverlapRemedy));
  }
  if (!transactions) return Fail(transactions.error());
  Writers writers;
  bool fresh = false;
  for (const sql::Record& transaction : *transactions) {
    if (transaction.Number(2) != 0) writers[transaction.Text(0)] = transaction.Text(1);
    fresh |= transaction.Number(3) != 0;
  }
  return fresh ? std::optional(std::move(writers)) : std::nullopt;
}

Failure StillOpenError(const std::optional<Writers>& awaited, std::chrono::seconds timeout) {
  const std::string cause =
      awaited
          ? fmt::format("the transaction of connection {} is still open; end it, raise --timeout",
                        awaited->begin()->second)
          : "InnoDB has not refreshed information_schema.innodb_trx; have other sessions read "
            "that table less often";
  return Fail(ErrorCode::kRefused,
              fmt::format("--incremental could miss a row that commits late, so nothing was "
                          "imported. After {} s, {}, {}",
                          timeout.count(), cause, kOverlapRemedy));
}

}  // namespace

Status AwaitOpenWriters(sql::Connection& server, std::chrono::seconds timeout) {
  const Deadline deadline = Deadline::After(timeout);
  // The snapshot puts this session into InnoDB's list.
  CB_TRY(server.Run("START TRANSACTION WITH CONSISTENT SNAPSHOT"));
  std::optional<Writers> awaited;
  for (;;) {
    CB_ASSIGN(const std::optional<Writers> open, ListWriters(server));
    if (open) {
      if (!awaited) awaited = open;
      std::erase_if(*awaited, [&](const auto& writer) { return !open->contains(writer.first); });
      if (awaited->empty()) return server.Run("COMMIT");
    }
    if (deadline.Expired()) return StillOpenError(awaited, timeout);
    CB_TRY(Sleep(kWriterPoll));
  }
}

}  // namespace coldbase::imports
