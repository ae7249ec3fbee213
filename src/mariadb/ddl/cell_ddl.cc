#include "mariadb/ddl/cell_ddl.h"

#include <fmt/format.h>

#include "cells/census.h"
#include "cells/tables.h"
#include "mariadb/engine.h"
#include "mariadb/errors.h"
#include "mariadb/read/access.h"

namespace coldbase::mariadb {

Status BuildBaseTable(THD* thd, const TableName& name, const hbase::TableName& table) {
  Session& session = Session::Of(thd);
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
  if (TheEngine().recovering || TheEngine().embedded || Session::Of(thd).StoreIsUnavailable())
    return;
  Session& session = Session::Of(thd);
  const Status settled = session.Try([&]() -> Status {
    // This applies a drop that is still queued.
    CB_TRY(TheDatabase().Sync());
    return TheDatabase().applier().Reconcile(name, session.LockWait().interrupted);
  });
  if (!settled)
    Warn(thd, fmt::format("HBase table {} will follow later: {}", name.ToString(),
                          settled.error().message));
}

bool CopiesCellsAway(const THD& thd, const cells::Design* design) {
  if (design == nullptr || design->external) return false;
  // These read rows only to check them, or to move their table as a whole.
  constexpr ulong kKeepTables =
      ALTER_PARTITION_EXCHANGE | ALTER_PARTITION_CONVERT_IN | ALTER_PARTITION_ADMIN;
  return Alters(thd) && (thd.lex->alter_info.partition_flags & kKeepTables) == 0;
}

Result<std::uint64_t> CheckCopyLosesNoCells(Session& session, db::TableId table,
                                            std::optional<std::uint64_t> before) {
  const auto& interrupted = session.LockWait().interrupted;
  CB_TRY(TheDatabase().applier().Apply(table, interrupted));
  const db::Snapshot state = TheDatabase().storage().journal.Current();
  const db::Table* stored = state->Find(table);
  if (stored == nullptr) return db::TableChanged();
  if (!stored->built) return 0;
  CB_ASSIGN(const std::uint64_t digest,
            cells::CheckAllCellsOwned(TheDatabase().storage().link.value(), *stored->design(),
                                      [&] { return interrupted() ? Stopped() : Status(); }));
  const bool expired = digest == 0 && stored->design()->lifetime_s != 0;
  if (!before || digest == *before || expired) return digest;
  return Fail(
      ErrorCode::kRefused,
      fmt::format("another client has written to HBase table {} while it was copied, and "
                  "the copy would lose that; stop the other writers, and run the ALTER again",
                  stored->design()->table().ToString()));
}

Status RedesignCells(Session& session, const db::Table& table, const cells::Design& design) {
  const cells::Link& link = TheDatabase().storage().link.value();
  CB_TRY(TheDatabase().applier().Drain(table.id, session.LockWait().interrupted));
  if (design.external) return cells::CheckMappable(link, design);
  // HBase only hides expired cells until then, and they would come back.
  if (design.Outlives(*table.design())) {
    CB_TRY(cells::Compact(link, design.table(),
                          [&] { return session.LockWait().interrupted() ? Stopped() : Status(); }));
  }
  return cells::UpdateFamilies(link, *table.design(), design, table.indexes.size() > 1,
                               table.Owner());
}

}  // namespace coldbase::mariadb
