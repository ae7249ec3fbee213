#include "tiering/health.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "base/text.h"
#include "tiering/archived_table/cold_schema.h"
#include "tiering/archived_table/layout.h"
#include "tiering/audit.h"

namespace coldbase::tiering {
namespace {

constexpr std::int64_t kProbedBatches = 8;

std::string Remedy(const sql::TableName& table) {
  return fmt::format(
      "restore them from a backup or, if they were deleted on purpose, record that with `coldbase "
      "verify {} --accept --execute`",
      table.Shown());
}

// The engine keeps the row count of a PACKED table. Returns nullopt for a CELLS table, which only a
// scan can count.
Result<std::optional<std::int64_t>> CountWithoutScan(sql::Connection& server,
                                                     const sql::TableName& table) {
  CB_ASSIGN(const TableLayout layout, TableLayout::Read(server, table));
  if (layout.cells || layout.mapped) return std::nullopt;
  CB_ASSIGN(const std::int64_t rows, server.Number("SELECT COUNT(*) FROM " + table.Quoted()));
  return rows;
}

Failure RowsMissing(const sql::TableName& hot, const sql::TableName& table, std::int64_t rows,
                    std::int64_t moved_rows) {
  return Fail(ErrorCode::kCorrupt,
              fmt::format("cold rows are missing: {} has {} of {}; {}", table.Shown(),
                          FormatNumber(rows), FormatCount(moved_rows, "row"), Remedy(hot)));
}

// Reads one row from each of a few batches. A correct count does not prove that the store can still
// deliver the rows, and a CELLS table has no count.
Status ProbeBatches(ArchivedTable& archived) {
  const Ledger ledger = archived.ledger();
  // A batch is found through the index on the batch column, or through the key range in its ledger
  // entry, whose column is `reach_column`. A batch with neither could take a scan, and is skipped.
  const std::string findable =
      fmt::format("{} AND cold_rows > 0 AND {}", kPublishedBatches,
                  HasBatchIndex(archived.cold()) ? "TRUE" : "reach_column <> ''");
  CB_ASSIGN(const std::int64_t last, ledger.Total("MAX(entry)", findable));
  for (std::int64_t probe = 0, done = -1; probe < kProbedBatches && done < last; ++probe) {
    const std::int64_t from = std::max(done + 1, last * probe / (kProbedBatches - 1));
    CB_ASSIGN(done, ledger.Total("MIN(entry)", fmt::format("{} AND entry >= {}", findable, from)));
    CB_ASSIGN(const auto batches, ledger.Select(fmt::format("{} AND entry = {}", findable, done)));
    for (const LedgerEntry& batch : batches) {
      CB_ASSIGN(const bool found, archived.cold_server().HasRows(fmt::format(
                                      "SELECT 1 FROM {} WHERE {}", archived.names().cold.Quoted(),
                                      archived.RowsOf(batch))));
      if (found) continue;
      return Fail(ErrorCode::kCorrupt,
                  fmt::format("cold rows are missing: {}; {}", Difference(batch, {}),
                              Remedy(archived.names().hot)));
    }
  }
  return {};
}

// Whether no move is running or unfinished. During a move, the cold table has rows that the ledger
// does not count, and rows that are marked for removal have another batch number.
Result<bool> IsIdle(ArchivedTable& archived) {
  CB_ASSIGN(const bool run_active,
            RunLock::IsTaken(archived.servers().hot(), archived.names().hot));
  CB_ASSIGN(const auto unfinished, archived.ledger().Unfinished());
  CB_TRY(archived.ReadWatermark());
  return !run_active && unfinished.empty() && !archived.watermark().hides_marked_rows();
}

}  // namespace

Status CheckNoStoreProblem(sql::Connection& server) {
  CB_ASSIGN(const auto problem, server.Query("SHOW GLOBAL STATUS LIKE 'Hbase_store_problem'"));
  if (problem.empty() || problem.front().Text(1).empty()) return {};
  return Refuse("the engine may not write to its store: " + problem.front().Text(1));
}

Status CheckStoreWritable(Servers& servers, const std::string& database) {
  CB_ASSIGN(sql::Connection* const server, servers.Cold());
  CB_TRY(CheckNoStoreProblem(*server));
  // CheckColdReady would create a missing database, so it is given one that exists.
  CB_ASSIGN(const std::string existing,
            server->Text(fmt::format("SELECT schema_name FROM information_schema.schemata WHERE "
                                     "schema_name NOT LIKE '%\\_schema' "
                                     "ORDER BY schema_name <> {} LIMIT 1",
                                     sql::QuoteText(database))));
  if (existing.empty()) return Refuse("the account can use no database; grant it one");
  CB_ASSIGN(const std::string uri, server->Text("SELECT @@hbase_uri"));
  // The probe's DDL would reach the binary log at every check. On a replica that is not read_only,
  // that makes a transaction which its primary lacks. So logging is turned off if the account may
  // do so.
  CB_ASSIGN(const std::int64_t was_logged, server->Number("SELECT @@sql_log_bin"));
  const Status unlogged = server->Run("SET sql_log_bin = 0");
  Status ready = servers.CheckColdReady(existing);
  if (unlogged) {
    const Status restored = server->Run(fmt::format("SET sql_log_bin = {}", was_logged));
    if (ready) ready = restored;
  }
  if (ready || uri.empty()) return ready;
  return WithContext(uri, ready.error());
}

Status CheckNoRowsMissing(const sql::TableName& hot, sql::Connection& server,
                          const sql::TableName& table, std::int64_t moved_rows) {
  CB_ASSIGN(const auto rows, CountWithoutScan(server, table));
  if (rows && *rows < moved_rows) return RowsMissing(hot, table, *rows, moved_rows);
  return {};
}

Status CheckColdRows(ArchivedTable& archived) {
  const sql::TableName& cold = archived.names().cold;
  CB_ASSIGN(const std::int64_t expected, archived.ledger().Total("SUM(cold_rows)"));
  CB_ASSIGN(const bool was_idle, IsIdle(archived));
  CB_ASSIGN(const auto rows, CountWithoutScan(archived.cold_server(), cold));
  Status probed = was_idle ? ProbeBatches(archived) : Status();
  CB_ASSIGN(const bool idle, IsIdle(archived));
  CB_ASSIGN(const std::int64_t expected_now, archived.ledger().Total("SUM(cold_rows)"));

  // A move copies rows before the ledger counts them, and deletes rows only after the ledger has
  // stopped counting them. So even during a move, too few rows is an error.
  if (rows && *rows < std::min(expected, expected_now))
    return RowsMissing(archived.names().hot, cold, *rows, expected);
  if (!was_idle || !idle || expected != expected_now) return {};
  CB_TRY(Status(probed));
  CB_ASSIGN(const std::int64_t last_batch, archived.ledger().Total("MAX(entry)", "cold_rows > 0"));
  if (last_batch > archived.watermark().last_batch) {
    return Fail(ErrorCode::kCorrupt,
                fmt::format("{} does not agree with the ledger, and hides cold rows; see `coldbase "
                            "verify {}`",
                            archived.names().watermark.Shown(), archived.names().hot.Shown()));
  }
  if (!rows || *rows <= expected) return {};
  return Fail(
      ErrorCode::kCorrupt,
      fmt::format("{} has {}, and the ledger knows of {}; see `coldbase verify {}`", cold.Shown(),
                  FormatCount(*rows, "row"), expected, archived.names().hot.Shown()));
}

Status CheckViews(ArchivedTable& archived) {
  if (archived.servers().two_servers()) return {};
  // `t_all` reads the other two views, so one query tests all three.
  const sql::TableName& view = archived.names().all;
  const Status opened = archived.servers().hot().Run("SELECT * FROM " + view.Quoted() + " LIMIT 0");
  if (opened) return {};
  return Refuse(
      fmt::format("the view {0} is broken: {1}; run the rotation, and if that does "
                  "not mend it, drop {0} and run it again",
                  view.Shown(), opened.error().message));
}

Status CheckColdRowsReadable(TieredTable& table) {
  const auto read = table.Count(Tier::kCold, {}, 1);
  if (read) return {};
  return WithContext("the cold rows cannot be read", read.error());
}

Status CheckViewsOfTieredTable(Servers& servers, const sql::TableName& table) {
  const ArchiveNames names(table);
  // The application may have a `t_all` of its own, but then there is no `t_moving_rows`.
  CB_ASSIGN(const bool converted, sql::Exists(servers.hot(), names.moving_rows));
  if (!converted) return {};
  const Status opened = servers.hot().Run("SELECT * FROM " + names.all.Quoted() + " LIMIT 0");
  if (opened || opened.Is(ErrorCode::kNoSuchTable)) return {};
  return Refuse(fmt::format("the view {} is broken: {}; run the rotation, which renews it",
                            names.all.Shown(), opened.error().message));
}

}  // namespace coldbase::tiering
