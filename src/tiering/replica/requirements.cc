#include "tiering/replica/requirements.h"
#include "tiering/servers/disk_space.h"

#include <fmt/core.h>

#include <array>
#include <span>

#include "base/text.h"

namespace coldbase::tiering {
namespace {

struct Setting {
  const char* holds;  // An SQL test that is true if the server has the setting.
  const char* line;   // The option-file line that gives it the setting.
};

constexpr auto kPrimarySettings = std::to_array<Setting>({
    {"@@log_bin", "log_bin"},
    {"@@global.binlog_format = 'ROW'", "binlog_format=ROW"},
    {"@@global.binlog_row_image = 'FULL'", "binlog_row_image=FULL"},
});

constexpr auto kReplicaSettings = std::to_array<Setting>({
    {"@@hbase_history", "hbase_history=ON"},
    {"@@hbase_sync", "hbase_sync=ON"},
    {"@@hbase_replica_changes = 'APPLY' OR @@hbase_replica_changes = 'AUTO' AND NOT @@hbase_shared",
     "hbase_replica_changes=APPLY"},
    {"@@read_only", "read_only=ON"},
    {"NOT @@log_bin OR @@log_slave_updates", "log_slave_updates=ON"},
    {"NOT @@log_bin OR @@sync_binlog = 1", "sync_binlog=1"},
    {"NOT @@log_bin OR @@global.binlog_format = 'ROW'", "binlog_format=ROW"},
    {"@@innodb_flush_log_at_trx_commit = 1", "innodb_flush_log_at_trx_commit=1"},
    {"FIND_IN_SET(1180, @@slave_transaction_retry_errors) AND "
     "FIND_IN_SET(1297, @@slave_transaction_retry_errors)",
     "slave_transaction_retry_errors=1180,1297"},
    {"@@slave_transaction_retries >= 4294967295", "slave_transaction_retries=4294967295"},
    {"@@slave_transaction_retry_interval > 0", "slave_transaction_retry_interval=1"},
    {"@@slave_skip_errors = 'OFF'", "slave_skip_errors=OFF"},
    {"@@slave_exec_mode = 'STRICT'", "slave_exec_mode=STRICT"},
    {"@@slave_type_conversions NOT LIKE '%ALL_LOSSY%'", "slave_type_conversions=''"},
    {"@@gtid_pos_auto_engines = ''", "gtid_pos_auto_engines=''"},
    {"@@replicate_events_marked_for_skip = 'REPLICATE'",
     "replicate_events_marked_for_skip=REPLICATE"},
    {"@@replicate_do_db = ''", "no replicate_do_db"},
    {"@@replicate_ignore_db = ''", "no replicate_ignore_db"},
    {"NOT @@rpl_semi_sync_slave_enabled", "rpl_semi_sync_slave_enabled=OFF"},
});

// log_bin is among these because parallel replication does group commit only through the binary
// log.
constexpr auto kSpeedSettings = std::to_array<Setting>({
    {"@@log_bin", "log_bin"},
    {"@@slave_parallel_threads > 0", "slave_parallel_threads=512"},
    {"@@slave_parallel_mode IN ('optimistic', 'aggressive')", "slave_parallel_mode=optimistic"},
});

constexpr std::string_view kSystemDatabases =
    "('mysql', 'sys', 'information_schema', 'performance_schema')";

Result<std::vector<std::string>> MissingSettings(sql::Connection& server,
                                                 std::span<const Setting> settings) {
  CB_ASSIGN(const auto answers, server.Query("SELECT " + Join(settings, ", ", &Setting::holds)));
  std::vector<std::string> lines;
  for (std::size_t i = 0; i < settings.size(); ++i) {
    if (answers.at(0).Number(i) == 0) lines.emplace_back(settings[i].line);
  }
  return lines;
}

Status CheckSettings(sql::Connection& server, std::string_view role,
                     std::span<const Setting> settings) {
  CB_ASSIGN(const auto lines, MissingSettings(server, settings));
  if (lines.empty()) return {};
  return Refuse(fmt::format("the {} needs these in its option file, and a restart: {}", role,
                            Join(lines, "; ")));
}

Failure CannotReplicate(sql::Connection& primary) {
  return Fail(ErrorCode::kUnsupported,
              fmt::format("the engine's MariaDB cannot replicate from {} {}.{}; use `coldbase "
                          "rotate` across two servers, with a policy that has no `history`",
                          primary.is_mariadb() ? "MariaDB" : "MySQL", primary.version() / 10000,
                          primary.version() / 100 % 100));
}

}  // namespace

Result<sql::Connection*> CheckReplicaRequirements(Servers& servers) {
  sql::Connection& primary = servers.hot();
  if (!primary.is_mariadb()) return CannotReplicate(primary);
  if (!servers.two_servers())
    return Refuse(
        "name the history replica's option file, with --cold-defaults-file or in the policy");
  CB_ASSIGN(sql::Connection* const replica, servers.Cold());
  if (primary.version() / 100 > replica->version() / 100) return CannotReplicate(primary);
  CB_ASSIGN(const std::int64_t id, primary.Number("SELECT @@server_id"));
  if (replica->Number("SELECT @@server_id") == id)
    return Refuse(
        fmt::format("both servers have server_id {}; give the history replica its own", id));
  CB_TRY(CheckSettings(primary, "primary", kPrimarySettings));
  CB_TRY(CheckSettings(*replica, "history replica", kReplicaSettings));
  return replica;
}

Result<std::vector<std::string>> AdvisedSettings(sql::Connection& replica) {
  return MissingSettings(replica, kSpeedSettings);
}

Result<std::optional<sql::Record>> ReplicationOf(sql::Connection& replica) {
  CB_ASSIGN(const auto status, replica.Query("SHOW SLAVE STATUS"));
  return status.empty() ? std::nullopt : std::optional(status.front());
}

Result<sql::Record> CheckReplicating(Servers& servers, sql::Connection& replica) {
  CB_ASSIGN(const auto status, ReplicationOf(replica));
  if (!status) return Refuse("the history replica has no primary; run `coldbase history setup`");
  const auto field = [&](const std::string& name) {
    return std::string(status->Named(name).value_or(""));
  };
  for (const std::string thread : {"SQL", "IO"}) {
    const std::string state = field("Slave_" + thread + "_Running");
    const std::string error = field("Last_" + thread + "_Error");
    if (state == "Yes" || (state != "No" && error.empty())) continue;
    return Refuse("the history replica is not replicating: " +
                  (error.empty() ? "run START SLAVE there" : error));
  }
  if (field("Using_Gtid") != "Slave_Pos") {
    return Refuse(
        "after a crash the history replica could repeat changes; run CHANGE MASTER TO "
        "MASTER_USE_GTID = slave_pos there");
  }
  CB_ASSIGN(const std::string id, servers.hot().Text("SELECT @@server_id"));
  if (field("Slave_IO_Running") == "Yes" && field("Master_Server_Id") != id) {
    return Refuse(
        fmt::format("the history replica follows server_id {}, and this server has {}; "
                    "check which servers are named",
                    field("Master_Server_Id"), id));
  }
  return *status;
}

Result<std::vector<FollowedTable>> FollowedTables(sql::Connection& primary,
                                                  sql::Connection& replica) {
  CB_ASSIGN(
      const auto filters,
      replica.Query("SELECT @@replicate_do_table Replicate_Do_Table, @@replicate_ignore_table "
                    "Replicate_Ignore_Table, @@replicate_wild_do_table Replicate_Wild_Do_Table, "
                    "@@replicate_wild_ignore_table Replicate_Wild_Ignore_Table"));
  CB_ASSIGN(const auto records,
            primary.Query(fmt::format(
                "SELECT table_schema, table_name, engine, table_type = 'SEQUENCE' FROM "
                "information_schema.tables WHERE table_type <> 'VIEW' AND table_schema NOT IN {} "
                "ORDER BY 4 DESC, BINARY table_schema, BINARY table_name",
                kSystemDatabases)));
  std::vector<FollowedTable> tables;
  for (const sql::Record& record : records) {
    const sql::TableName name{record.Text(0), record.Text(1)};
    if (IsDiskReserve(name)) continue;
    CB_ASSIGN(const bool passes, PassesFilters(replica, filters.at(0), name));
    if (passes) tables.push_back({name, record.Text(2), record.Number(3) != 0});
  }
  return tables;
}

Result<std::vector<std::string>> UserDatabases(sql::Connection& server) {
  return server.Texts(fmt::format("SHOW DATABASES WHERE `Database` NOT IN {}", kSystemDatabases));
}

}  // namespace coldbase::tiering
