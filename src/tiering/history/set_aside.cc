#include "tiering/history/set_aside.h"

#include <fmt/core.h>

#include "base/crash_point.h"
#include "sql_client/values.h"
#include "tiering/history/cold_schema.h"
#include "tiering/history/survey.h"

namespace coldbase::tiering {
namespace {

std::string FromClause(const ColdRows& rows) {
  return fmt::format("{} WHERE {}", rows.table.name.Quoted(), rows.condition);
}

// It is PACKED whatever the cold table is, because only that layout is kept after a DROP.
Status CreateAsideTable(const ColdRows& rows, const sql::TableName& name) {
  return rows.server.Run(
      fmt::format("CREATE OR REPLACE TABLE {} ({} BIGINT AUTO_INCREMENT PRIMARY KEY) ENGINE=HBASE "
                  "LAYOUT=PACKED SELECT {} FROM {} WHERE FALSE",
                  name.Quoted(), kRowNumber, sql::NameList(StoredColumns(rows.table, rows.table)),
                  rows.table.name.Quoted()));
}

Status CopyAside(const ColdRows& rows, const sql::TableName& target) {
  const sql::Columns columns = StoredColumns(rows.table, rows.table);
  CB_TRY(rows.server.Run(fmt::format("INSERT INTO {0} ({1}) SELECT {1} FROM {2}", target.Quoted(),
                                     sql::NameList(columns), FromClause(rows))));
  Counter original(columns);
  Counter copy(columns);
  CB_TRY(CountRows(rows.server, FromClause(rows), original));
  CB_TRY(CountRows(rows.server, target.Quoted(), copy));
  if (copy.tally() == original.tally()) return {};
  return Fail(
      ErrorCode::kCorrupt,
      fmt::format("the copy in {} differs from the cold rows, so none was deleted; run again",
                  target.Shown()));
}

}  // namespace

Status KeepForRetention(Site& site, const ColdRows& rows, const sql::TableName& copy) {
  CB_ASSIGN(const std::int64_t seconds, rows.server.Number("SELECT @@hbase_drop_retention"));
  if (seconds == 0) return {};
  CB_ASSIGN(const bool any, rows.server.HasRows("SELECT 1 FROM " + FromClause(rows)));
  if (!any) return {};
  CB_TRY(CreateAsideTable(rows, copy));
  CB_TRY(CopyAside(rows, copy));
  CrashPoint("set-aside");
  CB_TRY(RunDdl(site, rows.server, copy, "DROP TABLE " + copy.Quoted()));
  site.observer().Note(fmt::format("the rows that leave {} can be undropped as {} for {} seconds",
                                   rows.table.name.Shown(), copy.Shown(), seconds));
  return {};
}

Status MoveAside(const ColdRows& rows, const sql::TableName& target) {
  const Result<bool> in_use = rows.server.HasRows("SELECT 1 FROM " + target.Quoted());
  if (!in_use && !in_use.Is(ErrorCode::kNoSuchTable)) return Fail(in_use.error());
  if (in_use.value_or(false)) {
    return Fail(ErrorCode::kAlreadyExists,
                target.Shown() + " still has rows from an earlier run; rename it");
  }
  CB_TRY(CreateAsideTable(rows, target));
  sql::Transaction transaction(rows.server);
  CB_TRY(transaction.Begin());
  CB_TRY(CopyAside(rows, target));
  CB_TRY(rows.server.Run("DELETE FROM " + FromClause(rows)));
  return transaction.Commit();
}

}  // namespace coldbase::tiering
