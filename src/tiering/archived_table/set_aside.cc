#include "tiering/archived_table/set_aside.h"

#include <fmt/core.h>

#include "base/crash_point.h"
#include "sql_client/inserter.h"
#include "sql_client/values.h"
#include "tiering/archived_table/cold_schema.h"
#include "tiering/archived_table/table_checksums.h"

namespace coldbase::tiering {
namespace {

std::string FromClause(const ColdRows& rows) {
  return fmt::format("{} WHERE {}", rows.table.name.Quoted(), rows.condition);
}

// A side table is PACKED whatever the cold table's layout is, because the store keeps only PACKED
// tables after a DROP. `visibility` is that of the column that numbers the rows.
Status CreateSideTable(const ColdRows& rows, const sql::TableName& name,
                       std::string_view visibility = "") {
  return rows.server.Run(
      fmt::format("CREATE OR REPLACE TABLE {} ({} BIGINT {} AUTO_INCREMENT PRIMARY KEY) "
                  "ENGINE=HBASE LAYOUT=PACKED SELECT {} FROM {} WHERE FALSE",
                  name.Quoted(), kRowNumber, visibility,
                  sql::NameList(StoredColumns(rows.table, rows.table)), rows.table.name.Quoted()));
}

Status CheckSideTable(sql::Connection& server, const sql::TableName& target,
                      const Checksummer& original) {
  Checksummer copy(original.columns());
  CB_TRY(ChecksumRows(server, target.Quoted(), copy));
  if (copy.checksum() == original.checksum()) return {};
  return Fail(
      ErrorCode::kCorrupt,
      fmt::format("the copy in {} differs from the cold rows, so none was deleted; run again",
                  target.Shown()));
}

Status CopyToSideTable(const ColdRows& rows, const sql::TableName& target) {
  const sql::Columns columns = StoredColumns(rows.table, rows.table);
  CB_TRY(rows.server.Run(fmt::format("INSERT INTO {0} ({1}) SELECT {1} FROM {2}", target.Quoted(),
                                     sql::NameList(columns), FromClause(rows))));
  Checksummer original(columns);
  CB_TRY(ChecksumRows(rows.server, FromClause(rows), original));
  return CheckSideTable(rows.server, target, original);
}

Status DropForRetention(Servers& servers, sql::Connection& server, const sql::TableName& table,
                        const sql::TableName& copy, std::int64_t seconds) {
  CrashPoint("set-aside");
  CB_TRY(RunDdl(servers, server, copy, "DROP TABLE " + copy.Quoted()));
  servers.observer().Note(
      fmt::format("the rows that leave {} can be undropped as {} for {} seconds", table.Shown(),
                  copy.Shown(), seconds));
  return {};
}

Status ReadSnapshot(sql::Connection& reader, std::span<const SnapshotPart> parts,
                    Checksummer& checksummer, const std::function<Status(sql::Row)>& visit) {
  sql::Transaction snapshot(reader);
  CB_TRY(snapshot.BeginRepeatableRead());
  for (const SnapshotPart& part : parts) {
    const auto add = [&](sql::Row row) {
      const Checksum hash = checksummer.Hash(row);
      checksummer.Add(row, hash);
      part.on_row(hash);
      return visit(row);
    };
    CB_TRY(reader.ForEach(
        fmt::format("SELECT {} FROM {}", sql::SelectList(checksummer.columns()), part.from), add));
  }
  return snapshot.Commit();
}

}  // namespace

Status CopyForRetention(Servers& servers, const ColdRows& rows, const sql::TableName& copy) {
  CB_ASSIGN(const std::int64_t seconds, rows.server.Number("SELECT @@hbase_drop_retention"));
  if (seconds == 0) return {};
  CB_ASSIGN(const bool any, rows.server.HasRows("SELECT 1 FROM " + FromClause(rows)));
  if (!any) return {};
  CB_TRY(CreateSideTable(rows, copy));
  CB_TRY(CopyToSideTable(rows, copy));
  return DropForRetention(servers, rows.server, rows.table.name, copy, seconds);
}

Status CopySnapshotForRetention(Servers& servers, sql::Connection& reader, const sql::Table& table,
                                std::span<const SnapshotPart> parts, const sql::TableName& copy) {
  CB_ASSIGN(sql::Connection* const server, servers.Cold());
  CB_ASSIGN(const std::int64_t seconds, server->Number("SELECT @@hbase_drop_retention"));
  const sql::Columns columns = StoredColumns(table, table);
  Checksummer original(columns);
  if (seconds == 0)
    return ReadSnapshot(reader, parts, original, [](sql::Row /*row*/) { return Status(); });
  // The user puts these rows back with INSERT ... SELECT *.
  CB_TRY(CreateSideTable({*server, table}, copy, "INVISIBLE"));
  CB_ASSIGN(const sql::Table target, sql::Describe(*server, copy));
  sql::Inserter inserter(*server, target, columns);
  sql::Transaction transaction(*server);
  CB_TRY(transaction.Begin());
  const auto add = [&](sql::Row row) -> Status {
    servers.observer().Progress("keeping a copy", original.checksum().rows, 0);
    CB_TRY(inserter.Add(row));
    return {};
  };
  CB_TRY(ReadSnapshot(reader, parts, original, add));
  CB_TRY(inserter.Flush());
  CB_TRY(transaction.Commit());
  CB_TRY(CheckSideTable(*server, copy, original));
  return DropForRetention(servers, *server, table.name, copy, seconds);
}

Status MoveToSideTable(const ColdRows& rows, const sql::TableName& target) {
  const Result<bool> in_use = rows.server.HasRows("SELECT 1 FROM " + target.Quoted());
  if (!in_use && !in_use.Is(ErrorCode::kNoSuchTable)) return Fail(in_use.error());
  if (in_use.value_or(false)) {
    return Fail(ErrorCode::kAlreadyExists,
                target.Shown() + " still has rows from an earlier run; rename it");
  }
  CB_TRY(CreateSideTable(rows, target));
  sql::Transaction transaction(rows.server);
  CB_TRY(transaction.Begin());
  CB_TRY(CopyToSideTable(rows, target));
  CB_TRY(rows.server.Run("DELETE FROM " + FromClause(rows)));
  return transaction.Commit();
}

}  // namespace coldbase::tiering
