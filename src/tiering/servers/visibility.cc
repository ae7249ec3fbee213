#include "tiering/servers/visibility.h"

#include <fmt/core.h>

#include <string>

#include "base/random.h"
#include "sql_client/quote.h"

namespace coldbase::tiering {
namespace {

constexpr unsigned kDatabaseAccessDenied = 1044;
constexpr unsigned kUnknownDatabase = 1049;
constexpr unsigned kTableAccessDenied = 1142;
constexpr unsigned kUnknownTable = 1146;

}  // namespace

// The server checks privileges before it looks for a table. So only an account that may read every
// database is told that a database with a random name does not exist.
Result<bool> SeesAllTables(sql::Connection& server) {
  const auto read = server.Query(fmt::format("SELECT 1 FROM `{:016x}`.t", RandomId()));
  const unsigned error = server.error_number();
  if (read || error == kUnknownDatabase || error == kUnknownTable) return true;
  if (error == kDatabaseAccessDenied || error == kTableAccessDenied) return false;
  return Fail(read.error());
}

Status CheckSeesAllTables(sql::Connection& server, std::string_view role,
                          std::string_view alternative) {
  CB_ASSIGN(const bool sees_all, SeesAllTables(server));
  if (sees_all) return {};
  CB_ASSIGN(const std::string account, server.Text("SELECT CURRENT_USER()"));
  const std::size_t at = account.rfind('@');
  return Fail(
      ErrorCode::kRefused,
      fmt::format("the account lacks SELECT on *.*, so {} may hide tables from it; {}{}run there: "
                  "GRANT SELECT ON *.* TO {}@{}",
                  role, alternative, alternative.empty() ? "" : ", or ",
                  sql::QuoteText(account.substr(0, at)), sql::QuoteText(account.substr(at + 1))));
}

}  // namespace coldbase::tiering
