#include "tiering/archived_table/plaintext.h"

#include <fmt/core.h>

#include "sql_client/encryption.h"

namespace coldbase::tiering {

Status CheckPlaintextAllowed(Servers& servers, const sql::TableName& table) {
  CB_ASSIGN(const std::string evidence, sql::EvidenceOfEncryption(servers.hot(), table));
  if (evidence.empty()) return {};
  CB_ASSIGN(sql::Connection* const cold, servers.Cold());
  CB_ASSIGN(const auto setting, cold->Query("SHOW GLOBAL VARIABLES LIKE 'hbase_allow_plaintext'"));
  if (!setting.empty() && setting.front().Text(1) == "ON") return {};
  return Refuse(fmt::format(
      "{}, and HBASE tables are not encrypted; to store its rows in the clear, set "
      "hbase_allow_plaintext=ON in the option file of the {}, or with SET GLOBAL until it restarts",
      evidence, servers.two_servers() ? "cold server" : "server"));
}

}  // namespace coldbase::tiering
