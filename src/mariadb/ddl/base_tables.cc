#include "mariadb/ddl/base_tables.h"

#include <fmt/format.h>

#include "mariadb/errors.h"

namespace coldbase::mariadb {

Status BuildBaseTable(Session& session, const TableName& name) {
  db::Database& database = session.database();
  const Status built = session.Try([&]() -> Status {
    CB_ASSIGN(auto stored, database.OpenTable(name.table, name.partition));
    CB_TRY(database.applier().Apply(stored->id, nullptr));
    CB_ASSIGN(stored, database.OpenTable(name.table, name.partition));
    if (stored->built) return {};
    return Fail(ErrorCode::kAlreadyExists,
                fmt::format("another table has just taken HBase table {}; name another",
                            stored->base()->table().ToString()));
  });
  return built ? Status() : Fail(AsDefiniteFailure(built.error()));
}

void ReconcileBaseTable(Session& session, const hbase::TableName& name) {
  if (session.engine().embedded || session.StoreIsUnavailable()) return;
  const Status reconciled = session.Try([&]() -> Status {
    // This publishes a drop that is still pending.
    CB_TRY(session.database().Sync());
    return session.database().applier().Reconcile(name, session.LockWait().interrupted);
  });
  if (reconciled) return;
  Warn(session.thd(), fmt::format("HBase table {} will follow later: {}", name.ToString(),
                                  reconciled.error().message));
}

}  // namespace coldbase::mariadb
