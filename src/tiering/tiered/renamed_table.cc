#include "tiering/tiered/renamed_table.h"

#include <fmt/core.h>

#include <vector>

#include "base/text.h"
#include "sql_client/schema.h"
#include "tiering/tiered/record_owners.h"

namespace coldbase::tiering {
namespace {

Result<std::vector<sql::TableName>> FindNewNames(sql::Connection& server,
                                                 const sql::TableName& name) {
  std::vector<sql::TableName> found;
  CB_ASSIGN(const bool exists, sql::Exists(server, name));
  if (exists) return found;
  CB_ASSIGN(const auto all, ReadTierRecords(server, name.database));
  if (all.empty()) return found;
  HoldOwners owners(server, all);
  CB_ASSIGN(const auto tables, owners.TieredTables());
  for (const TableIdentity& table : tables) {
    if (table.HasHadName(name)) found.push_back(table.name());
  }
  return found;
}

}  // namespace

Error WithNewName(sql::Connection& server, const sql::TableName& name, Error error) {
  if (error.code != ErrorCode::kNoSuchTable || !server.is_mariadb()) return error;
  const auto names = FindNewNames(server, name);
  if (!names || names->empty()) return error;
  error.message += fmt::format("; it has been renamed to {}, so use that name, also in the policy",
                               Join(*names, " or ", &sql::TableName::Shown));
  return error;
}

}  // namespace coldbase::tiering
