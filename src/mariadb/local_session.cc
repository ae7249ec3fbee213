#include "mariadb/local_session.h"

#include <fmt/core.h>

#include <memory>

#include "mariadb/server.h"
#include "mariadb/server_thread.h"

namespace coldbase::mariadb {
namespace {

Result<bool> RunInNewSession(const std::string& statement) {
  const std::unique_ptr<MYSQL, void (*)(MYSQL*)> session(mysql_init(nullptr),
                                                         sql_service->mysql_close_func);
  if (!session || mysql_real_connect_local(session.get()) == nullptr) throw std::bad_alloc();
  for (const std::string_view text : {std::string_view("SET NAMES utf8mb4"), {statement}}) {
    if (mysql_real_query(session.get(), text.data(), text.size()) == 0) continue;
    const uint error = mysql_errno(session.get());
    const bool passing = error == ER_GET_TEMPORARY_ERRMSG || error == ER_ERROR_DURING_COMMIT;
    return Fail(passing ? ErrorCode::kUnreachable : ErrorCode::kRefused,
                fmt::format("{} failed: {}", text, mysql_error(session.get())));
  }
  MYSQL_RES* const rows = mysql_store_result(session.get());
  if (rows == nullptr) return false;
  const bool any = mysql_num_rows(rows) > 0;
  mysql_free_result(rows);
  return any;
}

}  // namespace

// mysql_real_connect_local makes a new session only for a thread that has none.
Result<bool> RunLocally(const std::string& statement) {
  return InNewServerThread([&] { return RunInNewSession(statement); });
}

}  // namespace coldbase::mariadb
