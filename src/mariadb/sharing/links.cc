#include "mariadb/sharing/links.h"

#include <fmt/core.h>

#include "mariadb/sharing/frm.h"
#include "mariadb/table/table_name.h"
#include "mariadb/variables.h"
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

Result<std::shared_ptr<const db::Description>> Links::Describe(const std::string& connection,
                                                               const db::LockWait& wait) {
  CB_ASSIGN(const LinkTarget target, Find(connection));
  CB_ASSIGN(db::Snapshot state, target.database->Sync());
  CB_ASSIGN(state, target.database->ddl_locks().Await(state, target.name,
                                                      db::DdlLocks::Until::kNotSwitching, wait));
  const std::shared_ptr<const db::Description> found = state->Describe(target.name);
  if (!found) {
    return Fail(ErrorCode::kNoSuchTable,
                fmt::format("there is no HBASE table {} to link to; check CONNECTION", connection));
  }
  if (!found->par.empty() || !found->link.empty()) {
    return Fail(ErrorCode::kUnsupported,
                fmt::format("a link to {} is not supported, since that is {}", connection,
                            found->par.empty() ? "a link too; name its table" : "partitioned"));
  }
  db::Description description = *found;
  description.link = connection;
  CB_ASSIGN(description.frm, WithConnection(found->frm, connection));
  return std::make_shared<const db::Description>(std::move(description));
}

void Links::CloseAll() {
  const std::scoped_lock lock(mutex_);
  databases_.clear();
}

Links& TheLinks() {
  static Links links;
  return links;
}

}  // namespace coldbase::mariadb
