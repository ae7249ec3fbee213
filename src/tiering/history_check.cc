#include "tiering/history_check.h"

#include <fmt/core.h>

#include "base/text.h"
#include "tiering/archived_table/plaintext.h"
#include "tiering/replica/cascades.h"
#include "tiering/replica/requirements.h"

namespace coldbase::tiering {
namespace {

// Each Describe function returns the text of a good finding, or fails with that of a bad one.
Result<std::string> DescribeSettings(sql::Connection& replica) {
  CB_ASSIGN(const auto advised, AdvisedSettings(replica));
  if (advised.empty()) return "both servers have what is needed";
  return "warning: the replica would apply changes faster with: " + Join(advised, "; ");
}

Result<std::string> DescribeLag(Servers& servers, sql::Connection& replica) {
  CB_TRY(CheckReplicating(servers, replica));
  CB_ASSIGN(const std::string position, servers.hot().Text("SELECT @@gtid_binlog_pos"));
  // Seconds_Behind_Master stands still while a transaction waits for HBase, so this waits for the
  // primary's GTID position instead.
  const std::int64_t max_lag = servers.limits().max_lag_seconds;
  CB_ASSIGN(const std::int64_t late,
            replica.Number(
                fmt::format("SELECT MASTER_GTID_WAIT({}, {})", sql::QuoteText(position), max_lag)));
  if (late == 0) return "it has reached the primary's GTID position " + position;
  CB_TRY(CheckReplicating(servers, replica));
  return Refuse(
      fmt::format("it has not caught up within {} s, the --max-lag; see whether HBase "
                  "answers, and the replica's error log",
                  max_lag));
}

Result<std::string> DescribeTables(Servers& servers, sql::Connection& replica) {
  CB_ASSIGN(const auto tables, FollowedTables(servers.hot(), replica));
  std::vector<std::string> wrong;
  for (const FollowedTable& table : tables) {
    // The replica cannot refuse an encrypted table itself if the primary encrypts by default,
    // because the binary log does not show that.
    if (!table.sequence) CB_TRY(CheckPlaintextAllowed(servers, table.name));
    CB_ASSIGN(const std::string engine, sql::EngineOf(replica, table.name));
    // A staging table is private to `rotate` on the primary, so the replica need not have it.
    if (!table.sequence && engine != "HBASE" && !table.name.table.ends_with("_cold_stage"))
      wrong.push_back(table.name.Shown());
  }
  if (wrong.empty()) return "it follows " + FormatCount(tables.size(), "table");
  return Refuse(
      fmt::format("the replica has no HBASE table for {}; if it has caught up, copy or "
                  "convert them there",
                  Join(wrong, ", ")));
}

Result<std::string> DescribeDeletes(sql::Connection& replica) {
  CB_ASSIGN(const std::string followed, replica.Text("SELECT @@hbase_history_follow_deletes"));
  return followed.empty() ? "deleted rows are kept"
                          : "the application's deletes are followed in " + followed;
}

}  // namespace

std::vector<Finding> CheckHistoryReplica(Servers& servers) {
  const Result<sql::Connection*> replica = CheckReplicaRequirements(servers);
  if (!replica) return {{"settings", false, replica.error().message}};
  const auto finding = [](const char* check, const Result<std::string>& text) {
    return Finding{check, text.has_value(), text ? *text : text.error().message};
  };
  return {finding("settings", DescribeSettings(**replica)),
          finding("replication", DescribeLag(servers, **replica)),
          finding("tables", DescribeTables(servers, **replica)),
          finding("deletes", DescribeDeletes(**replica)),
          finding("foreign keys", CheckCascades(servers.hot(), **replica))};
}

}  // namespace coldbase::tiering
