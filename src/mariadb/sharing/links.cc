#include "mariadb/sharing/links.h"

#include <fmt/core.h>

#include "mariadb/table/table_name.h"
#include "mariadb/variables.h"
#include "mariadb/workarounds/definition_files.h"
#include "table/open_database.h"

namespace coldbase::mariadb {

Result<LinkTarget> Links::Find(const std::string& connection) {
  const std::size_t first = connection.find('/');
  const std::size_t second = connection.find('/', first + 1);
  if (second == std::string::npos || second == first + 1 || second + 1 == connection.size() ||
      connection.size() >= FN_REFLEN) {
    return Fail(ErrorCode::kInvalidArgument, "write CONNECTION='namespace/database/table'");
  }
  store::Location location = StoreLocation();
  if (location.hbase_uri.empty()) {
    return Fail(ErrorCode::kUnsupported,
                "the embedded store has no namespaces to link to; set hbase_uri");
  }
  location.hbase_namespace = connection.substr(0, first);
  location.read_only = true;
  const std::scoped_lock lock(mutex_);
  std::unique_ptr<db::Database>& database = databases_[location.hbase_namespace];
  if (!database) {
    CB_ASSIGN(database, table::OpenDatabase(location, LinkSettings(), {}));
  }
  return LinkTarget{database.get(), StoredName(connection.substr(first + 1, second - first - 1),
                                               connection.substr(second + 1))};
}

Result<std::shared_ptr<const db::SqlDefinition>> Links::ReadDefinition(
    const std::string& connection, const db::LockWait& wait) {
  CB_ASSIGN(const LinkTarget target, Find(connection));
  CB_ASSIGN(db::Snapshot state, target.database->Sync());
  CB_ASSIGN(state, target.database->ddl().AwaitAccess(state, target.name,
                                                      db::DdlManager::Access::kRead, wait));
  const db::SqlTable* table = state->FindSqlTable(target.name);
  if (table == nullptr || !table->definition) {
    return Fail(ErrorCode::kNoSuchTable,
                fmt::format("there is no HBASE table {} to link to; check CONNECTION", connection));
  }
  if (table->partitioned() || !table->definition->link.empty()) {
    return Fail(ErrorCode::kUnsupported,
                fmt::format("a link to {} is not supported, since that is {}", connection,
                            table->partitioned() ? "partitioned" : "a link too; name its table"));
  }
  CB_ASSIGN(db::SqlDefinition definition, MakeLinkDefinition(*table->definition, connection));
  return std::make_shared<const db::SqlDefinition>(std::move(definition));
}

}  // namespace coldbase::mariadb
