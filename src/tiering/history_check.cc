#include "tiering/history_check.h"

#include <fmt/core.h>

#include "base/text.h"
#include "tiering/history/plaintext.h"
#include "tiering/replica/cascades.h"
#include "tiering/replica/fitness.h"

namespace coldbase::tiering {
namespace {

// Each gives what to say if all is well.
Result<std::string> DescribeSettings(sql::Connection& replica) {
  CB_ASSIGN(const auto advised, AdvisedSettings(replica));
  if (advised.empty()) return "both servers have what is needed";
  return "warning: the replica would apply changes faster with: " + Join(advised, "; ");
}

Result<std::string> DescribeLag(Site& site, sql::Connection& replica) {
  CB_TRY(CheckReplicating(site, replica));
  CB_ASSIGN(const std::string position, site.hot().Text("SELECT @@gtid_binlog_pos"));
  // The server's own figure stands still while a transaction waits for HBase.
  const std::int64_t most = site.limits().max_lag_seconds;
  CB_ASSIGN(const std::int64_t late, replica.Number(fmt::format("SELECT MASTER_GTID_WAIT({}, {})",
                                                                sql::QuoteText(position), most)));
  if (late == 0) return "it has reached the primary's GTID position " + position;
  CB_TRY(CheckReplicating(site, replica));
  return Refuse(
      fmt::format("it has not caught up within {} s, the --max-lag; see whether HBase "
                  "answers, and the replica's error log",
                  most));
}

Result<std::string> DescribeTables(Site& site, sql::Connection& replica) {
  CB_ASSIGN(const auto tables, FollowedTables(site.hot(), replica));
  std::vector<std::string> wrong;
  for (const FollowedTable& table : tables) {
    // The binary log does not tell the replica that the primary encrypts by default.
    if (!table.sequence) CB_TRY(CheckPlaintextAllowed(site, table.name));
    CB_ASSIGN(const std::string engine, sql::EngineOf(replica, table.name));
    // Only `rotate` uses a staging table.
    if (!table.sequence && engine != "HBASE" && !table.name.table.ends_with("_cold_stage"))
      wrong.push_back(table.name.Shown());
  }
  if (wrong.empty()) return "it follows " + Counted(tables.size(), "table");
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

std::vector<Finding> CheckHistory(Site& site) {
  const Result<sql::Connection*> replica = FitReplica(site);
  if (!replica) return {{"settings", false, replica.error().message}};
  const auto finding = [](const char* check, const Result<std::string>& text) {
    return Finding{check, text.has_value(), text ? *text : text.error().message};
  };
  return {finding("settings", DescribeSettings(**replica)),
          finding("replication", DescribeLag(site, **replica)),
          finding("tables", DescribeTables(site, **replica)),
          finding("deletes", DescribeDeletes(**replica)),
          finding("foreign keys", CheckCascades(site.hot(), **replica))};
}

}  // namespace coldbase::tiering
