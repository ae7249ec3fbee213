#include "tiering/health.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "base/text.h"
#include "tiering/audit.h"
#include "tiering/history/cold_schema.h"

namespace coldbase::tiering {
namespace {

constexpr std::int64_t kProbedBatches = 8;

std::string Remedy(const sql::TableName& table) {
  return fmt::format(
      "restore them from a backup or, if they were deleted on purpose, record that with `coldbase "
      "verify {} --accept --execute`",
      table.Shown());
}

// The engine keeps the count of a PACKED table. Nullopt for a CELLS table.
Result<std::optional<std::int64_t>> CountWithoutScan(sql::Connection& server,
                                                     const sql::TableName& table) {
  CB_ASSIGN(const bool cells,
            server.HasRows(fmt::format(
                "SELECT 1 FROM information_schema.tables WHERE table_schema = {} AND table_name = "
                "{} AND LOWER(create_options) RLIKE 'layout.?=.?cells|mapping.?='",
                sql::QuoteText(table.database), sql::QuoteText(table.table))));
  if (cells) return std::nullopt;
  CB_ASSIGN(const std::int64_t rows, server.Number("SELECT COUNT(*) FROM " + table.Quoted()));
  return rows;
}

Failure RowsMissing(const sql::TableName& hot, const sql::TableName& table, std::int64_t rows,
                    std::int64_t moved_rows) {
  return Fail(ErrorCode::kCorrupt,
              fmt::format("cold rows are missing: {} has {} of {}; {}", table.Shown(), rows,
                          Counted(moved_rows, "row"), Remedy(hot)));
}

// The count does not show that the store can still deliver the rows, and CELLS tables have none.
Status ProbeBatches(History& history) {
  const Ledger ledger = history.ledger();
  // Without a range of keys or an index on the batch, finding a row of it could take a scan.
  const std::string findable =
      fmt::format("{} AND cold_rows > 0 AND {}", kBatches,
                  HasBatchIndex(history.cold()) ? "TRUE" : "reach_column <> ''");
  CB_ASSIGN(const std::int64_t last, ledger.Total("MAX(entry)", findable));
  for (std::int64_t probe = 0, done = -1; probe < kProbedBatches && done < last; ++probe) {
    const std::int64_t from = std::max(done + 1, last * probe / (kProbedBatches - 1));
    CB_ASSIGN(done, ledger.Total("MIN(entry)", fmt::format("{} AND entry >= {}", findable, from)));
    CB_ASSIGN(const auto batches, ledger.Select(fmt::format("{} AND entry = {}", findable, done)));
    for (const Entry& batch : batches) {
      CB_ASSIGN(const bool found, history.cold_server().HasRows(fmt::format(
                                      "SELECT 1 FROM {} WHERE {}", history.names().cold.Quoted(),
                                      history.RowsOf(batch))));
      if (found) continue;
      return Fail(ErrorCode::kCorrupt,
                  fmt::format("cold rows are missing: {}; {}", Difference(batch, {}),
                              Remedy(history.names().hot)));
    }
  }
  return {};
}

// Whether no move is under way or cut short. During one, the cold table has rows that the ledger
// does not count, and rows on their way out have another batch number.
Result<bool> IsAtRest(History& history) {
  CB_ASSIGN(const bool at_work, RunLock::IsTaken(history.site().hot(), history.names().hot));
  CB_ASSIGN(const auto unfinished, history.ledger().Unfinished());
  CB_TRY(history.ReadGate());
  return !at_work && unfinished.empty() && history.gate().first_batch != 0;
}

}  // namespace

Status CheckNoStoreProblem(sql::Connection& server) {
  CB_ASSIGN(const auto problem, server.Query("SHOW GLOBAL STATUS LIKE 'Hbase_store_problem'"));
  if (problem.empty() || problem.front().Text(1).empty()) return {};
  return Refuse("the engine may not write to its store: " + problem.front().Text(1));
}

Status CheckStoreWritable(Site& site, const std::string& database) {
  CB_ASSIGN(sql::Connection* const server, site.Cold());
  CB_TRY(CheckNoStoreProblem(*server));
  // CheckColdReady would make a database that is missing.
  CB_ASSIGN(const std::string existing,
            server->Text(fmt::format("SELECT schema_name FROM information_schema.schemata WHERE "
                                     "schema_name NOT LIKE '%\\_schema' "
                                     "ORDER BY schema_name <> {} LIMIT 1",
                                     sql::QuoteText(database))));
  if (existing.empty()) return Refuse("the account can use no database; grant it one");
  CB_ASSIGN(const std::string uri, server->Text("SELECT @@hbase_uri"));
  // The probe's DDL would reach the binary log at every check. On a replica that is not read_only,
  // that is a transaction which its primary lacks. An account without the privilege logs it still.
  const Status unlogged = server->Run("SET sql_log_bin = 0");
  Status ready = site.CheckColdReady(existing);
  if (ready && unlogged) ready = server->Run("SET sql_log_bin = 1");
  if (ready || uri.empty()) return ready;
  return Within(uri, ready.error());
}

Status CheckNoRowsMissing(const sql::TableName& hot, sql::Connection& server,
                          const sql::TableName& table, std::int64_t moved_rows) {
  CB_ASSIGN(const auto rows, CountWithoutScan(server, table));
  if (rows && *rows < moved_rows) return RowsMissing(hot, table, *rows, moved_rows);
  return {};
}

Status CheckColdRows(History& history) {
  const sql::TableName& cold = history.names().cold;
  CB_ASSIGN(const std::int64_t expected, history.ledger().Total("SUM(cold_rows)"));
  CB_ASSIGN(const bool was_at_rest, IsAtRest(history));
  CB_ASSIGN(const auto rows, CountWithoutScan(history.cold_server(), cold));
  Status probed = was_at_rest ? ProbeBatches(history) : Status();
  CB_ASSIGN(const bool at_rest, IsAtRest(history));
  CB_ASSIGN(const std::int64_t expected_now, history.ledger().Total("SUM(cold_rows)"));

  // A move copies rows before the ledger counts them, and deletes them only after it has stopped.
  if (rows && *rows < std::min(expected, expected_now))
    return RowsMissing(history.names().hot, cold, *rows, expected);
  if (!was_at_rest || !at_rest || expected != expected_now) return {};
  CB_TRY(Status(probed));
  CB_ASSIGN(const std::int64_t last_batch, history.ledger().Total("MAX(entry)", "cold_rows > 0"));
  if (last_batch > history.gate().last_batch) {
    return Fail(ErrorCode::kCorrupt,
                fmt::format("{} does not agree with the ledger, and hides cold rows; see `coldbase "
                            "verify {}`",
                            history.names().gate.Shown(), history.names().hot.Shown()));
  }
  if (!rows || *rows <= expected) return {};
  return Fail(
      ErrorCode::kCorrupt,
      fmt::format("{} has {}, and the ledger knows of {}; see `coldbase verify {}`", cold.Shown(),
                  Counted(*rows, "row"), expected, history.names().hot.Shown()));
}

Status CheckViews(History& history) {
  if (history.site().two_servers()) return {};
  // This view reads the other two.
  const sql::TableName& view = history.names().all;
  const Status opened = history.site().hot().Run("SELECT * FROM " + view.Quoted() + " LIMIT 0");
  if (opened) return {};
  return Refuse(
      fmt::format("the view {0} is broken: {1}; run the rotation, and if that does "
                  "not mend it, drop {0} and run it again",
                  view.Shown(), opened.error().message));
}

}  // namespace coldbase::tiering
