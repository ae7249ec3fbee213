#include "mariadb/ddl/base_tables.h"

#include <fmt/format.h>

#include "mariadb/engine.h"
#include "mariadb/errors.h"

namespace coldbase::mariadb {

Status BuildBaseTable(THD* thd, const TableName& name, const hbase::TableName& table) {
  Session& session = Session::Of(TheEngine(), thd);
  Status built = session.Try([&]() -> Status {
    CB_ASSIGN(auto stored, TheDatabase().OpenTable(name.stored));
    CB_TRY(TheDatabase().applier().Apply(stored->id, nullptr));
    CB_ASSIGN(stored, TheDatabase().OpenTable(name.stored));
    if (stored->built) return {};
    return Fail(
        ErrorCode::kAlreadyExists,
        fmt::format("another table has just taken HBase table {}; name another", table.ToString()));
  });
  if (built) return {};
  static_cast<void>(TheDatabase().DropTable(name.stored, db::OutagePolicy::kQueueOnly));
  return Fail(WithoutDoubt(built.error()));
}

void ReconcileBaseTable(THD* thd, const hbase::TableName& name) {
  if (TheEngine().recovering || TheEngine().embedded ||
      Session::Of(TheEngine(), thd).StoreIsUnavailable())
    return;
  Session& session = Session::Of(TheEngine(), thd);
  const Status settled = session.Try([&]() -> Status {
    // This applies a drop that is still queued.
    CB_TRY(TheDatabase().Sync());
    return TheDatabase().applier().Reconcile(name, session.LockWait().interrupted);
  });
  if (!settled)
    Warn(thd, fmt::format("HBase table {} will follow later: {}", name.ToString(),
                          settled.error().message));
}

}  // namespace coldbase::mariadb
