#include "tiering/servers/servers.h"

#include <fmt/core.h>
#include <mysqld_error.h>

#include <map>

#include "base/interrupt.h"

namespace coldbase::tiering {
namespace {

constexpr std::chrono::milliseconds kThrottleInterval(500);
constexpr std::string_view kOwnZone = "@@global.time_zone";
constexpr const char* kSetServerZone = "SET time_zone = @@global.time_zone";

// Converts times by asking the server, whose zone may be the system's and so have no name. For a
// time beyond the range of TIMESTAMP it uses the last offset that it has seen. It does the same
// when a query fails, and then records the error in `status`.
class ServerZone final : public Zone {
 public:
  ServerZone(sql::Connection& server, Status& status) : server_(server), status_(status) {}

  Time ToCivil(Time instant) const override {
    const auto text = server_.Text(fmt::format("SELECT FROM_UNIXTIME({})", instant));
    if (!text) RecordError(text.error());
    if (const auto civil = ParseTime(text.value_or(""))) last_offset_ = *civil - instant;
    return instant + last_offset_;
  }

  Time ToInstant(Time civil) const override {
    const auto instant =
        server_.Number(fmt::format("SELECT UNIX_TIMESTAMP('{}')", ShowTime(civil)));
    if (!instant) RecordError(instant.error());
    if (instant.value_or(0) != 0) last_offset_ = civil - *instant;
    return civil - last_offset_;
  }

 private:
  void RecordError(const Error& error) const {
    status_ = WithContext("cannot convert a time", error);
  }

  sql::Connection& server_;
  Status& status_;
  mutable Time last_offset_ = 0;
};

using SettingMap = std::map<std::string, std::string>;

// Reads the variables that the checks need. A variable that the server lacks reads as empty.
Result<SettingMap> Settings(sql::Connection& server) {
  CB_ASSIGN(const auto records,
            server.Query("SHOW VARIABLES WHERE variable_name IN ('log_bin', 'binlog_format', "
                         "'read_only', 'wsrep_on', 'hbase_sync', 'group_replication_group_name', "
                         "'group_replication_single_primary_mode')"));
  SettingMap settings;
  for (const sql::Record& record : records) settings[record.Text(0)] = record.Text(1);
  return settings;
}

// Table locks, row locks and named locks hold on one server only. If another member of a cluster
// takes writes, a row can arrive in a partition that is about to be dropped.
Status CheckIsSoleWriter(sql::Connection& server, bool local) {
  CB_ASSIGN(auto settings, Settings(server));
  if (!local && settings["read_only"] != "OFF")
    return Refuse("the server is read_only; use the primary");
  // wsrep_on is not enough to go by: with it turned off, a Galera node stays in its cluster and
  // still applies the writes of the other nodes.
  CB_ASSIGN(const auto cluster, server.Query("SHOW GLOBAL STATUS LIKE 'wsrep_connected'"));
  if (settings["wsrep_on"] == "ON" || (!cluster.empty() && cluster.front().Text(1) == "ON")) {
    return Refuse("Galera is not supported, because a table lock holds on one node only");
  }
  if (!settings["group_replication_group_name"].empty() &&
      settings["group_replication_single_primary_mode"] == "OFF") {
    return Refuse(
        "multi-primary Group Replication is not supported, because a table lock holds on one "
        "member only; run SELECT group_replication_switch_to_single_primary_mode(), and use the "
        "primary");
  }
  return {};
}

Status CheckWritable(sql::Connection& server, bool local) {
  CB_TRY(CheckIsSoleWriter(server, local));
  CB_ASSIGN(auto settings, Settings(server));
  if (!local && settings["log_bin"] == "ON" && settings["binlog_format"] == "STATEMENT") {
    return Refuse("replicas cannot follow with binlog_format=STATEMENT; set it to MIXED or ROW");
  }
  return {};
}

}  // namespace

Status StopLogging(sql::Connection& session) {
  const Status stopped = session.Run("SET sql_log_bin = 0");
  if (stopped) return {};
  CB_ASSIGN(const bool logs, session.Number("SELECT @@log_bin"));
  if (!logs) return {};
  return WithContext("tiering must stay out of the binary log; grant the account BINLOG ADMIN",
                     stopped.error());
}

Servers::Servers(ServerOptions options, Observer& observer)
    : options_(std::move(options)), observer_(observer) {}

Result<std::unique_ptr<Servers>> Servers::Open(ServerOptions options, Observer& observer) {
  auto servers = std::make_unique<Servers>(std::move(options), observer);
  CB_TRY(servers->Start());
  return servers;
}

Status Servers::Start() {
  CB_ASSIGN(hot_, Connect());
  CB_ASSIGN(reader_, Connect());
  CB_ASSIGN(clock_, Connect());
  CB_TRY(reader_->Run(kSetServerZone));
  CB_TRY(clock_->Run(kSetServerZone));
  zone_ = std::make_unique<ServerZone>(*clock_, zone_status_);
  CB_ASSIGN(const std::string clock, clock_->Text("SELECT NOW()"));
  CB_ASSIGN(now_, ParseTime(clock));
  if (!options_.now) return {};
  now_ = *options_.now;
  // This makes NOW() in a user's condition follow --now. Only the reader gets the setting, because
  // replicas would take a false timestamp in the binary log for lag.
  const Status set = reader_->Run(fmt::format("SET timestamp = {}", zone_->ToInstant(now_)));
  if (!set) observer_.Note("NOW() in a condition will not follow --now: " + set.error().message);
  return {};
}

Result<std::unique_ptr<sql::Connection>> Servers::Connect() const { return Connect(options_.hot); }

Result<std::unique_ptr<sql::Connection>> Servers::Connect(const sql::Login& login) const {
  CB_ASSIGN(auto connection, sql::Connection::Open(login));
  CB_TRY(connection->Run(
      fmt::format("SET lock_wait_timeout = {0}, innodb_lock_wait_timeout = {0}",
                  std::chrono::ceil<std::chrono::seconds>(limits().lock_wait).count())));
  if (options_.local && execute()) CB_TRY(StopLogging(*connection));
  return connection;
}

Result<Servers*> Servers::Local() {
  if (options_.local) return this;
  if (!local_) {
    ServerOptions options = options_;
    options.local = true;
    options.check_replicas = false;
    CB_ASSIGN(local_, Open(std::move(options), observer_));
  }
  return local_.get();
}

Result<bool> Servers::IsReplica() {
  CB_ASSIGN(auto settings, Settings(*hot_));
  if (settings["read_only"] != "OFF") return true;
  const auto sources = hot_->Query("SHOW ALL SLAVES STATUS");
  if (sources) return !sources->empty();
  if (hot_->error_number() != ER_SPECIFIC_ACCESS_DENIED_ERROR) return Fail(sources.error());
  // Without SLAVE MONITOR, only a replica that is running can be recognized.
  CB_ASSIGN(const auto running, hot_->Query("SHOW GLOBAL STATUS LIKE 'Slaves_running'"));
  return !running.empty() && running.front().Number(1) > 0;
}

Result<std::optional<TimeUnit>> Servers::GivenTimeUnit(const sql::TableName& table) {
  std::optional<TimeUnit> given;
  for (const auto& [name, unit] : options_.time_units) {
    CB_ASSIGN(const sql::TableName resolved, Resolve(name));
    if (resolved == table) given = unit;
  }
  return given;
}

Result<std::unique_ptr<sql::Connection>> Servers::ConnectToChange(
    const std::string& database) const {
  CB_ASSIGN(auto connection, Connect());
  CB_TRY(connection->Run("USE " + sql::QuoteName(database)));
  // A history replica keeps every table and row, so it must not see what this session does.
  if (options_.cold_is_replica && connection->is_mariadb()) {
    CB_TRY(connection->Run("SET skip_replication = ON"));
  }
  return connection;
}

Result<sql::Connection*> Servers::Helper(const std::string& database) {
  if (helper_) {
    CB_TRY(helper_->Run("USE " + sql::QuoteName(database)));
  } else {
    CB_ASSIGN(helper_, ConnectToChange(database));
  }
  return helper_.get();
}

Result<sql::Connection*> Servers::Cold() {
  if (cold_) return cold_.get();
  auto connection = Connect(options_.cold.value_or(options_.hot));
  if (!connection) return WithContext("the cold server", connection.error());
  CB_ASSIGN(const bool has_engine, HasEngine(**connection));
  if (!has_engine) {
    return Refuse(two_servers() ? "the cold server has no HBASE engine; load ha_hbase there"
                                : "the server has no HBASE engine; load ha_hbase, or name a cold "
                                  "server with --cold-defaults-file");
  }
  CB_TRY((*connection)->Run("SET hbase_commit_to_blocks = ON, hbase_row_locks = OFF"));
  cold_zone_ = kOwnZone;
  if (two_servers()) {
    CB_ASSIGN(cold_zone_, ZoneFor(**connection));
  }
  cold_ = std::move(*connection);
  return cold_.get();
}

Result<sql::TableName> Servers::Resolve(const sql::TableName& name) {
  CB_ASSIGN(const auto lower,
            hot_->Query(fmt::format(
                "SELECT LOWER({}), LOWER({}) FROM DUAL WHERE @@lower_case_table_names = 1",
                sql::QuoteText(name.database), sql::QuoteText(name.table))));
  return lower.empty() ? name : sql::TableName{lower.front().Text(0), lower.front().Text(1)};
}

Status Servers::Use(const std::string& database) {
  CB_TRY(hot_->Run("USE " + sql::QuoteName(database)));
  return reader_->Run("USE " + sql::QuoteName(database));
}

std::string Servers::InUserTimeZone(const sql::Connection& server,
                                    const std::string& statement) const {
  const std::string clock =
      options_.now ? fmt::format(", timestamp = {}", zone_->ToInstant(now_)) : "";
  return fmt::format("SET STATEMENT time_zone = {}{} FOR {}",
                     &server == cold_.get() ? cold_zone_ : kOwnZone, clock, statement);
}

// Chooses a time zone for users' conditions on the cold server, which may not know the hot server's
// zone by name. It tries that name and then the cold server's own zone, and takes the first that
// agrees with the hot server in both January and July. The last resort is the present offset.
Result<std::string> Servers::ZoneFor(sql::Connection& cold) {
  CB_ASSIGN(const std::string name, clock_->Text("SELECT @@time_zone"));
  const int year = FieldsOf(now_).year;
  for (const std::string& zone : {sql::QuoteText(name), std::string(kOwnZone)}) {
    const auto agrees = [&](int month) {
      const Time civil = TimeOf({year, month}).value_or(0);
      return cold.Number(fmt::format("SET STATEMENT time_zone = {} FOR SELECT UNIX_TIMESTAMP('{}')",
                                     zone, ShowTime(civil))) == zone_->ToInstant(civil);
    };
    if (agrees(1) && agrees(7)) return zone;
  }
  const Time minutes = (now_ - zone_->ToInstant(now_)) / 60;
  return fmt::format("'{}{:02}:{:02}'", minutes < 0 ? '-' : '+', std::abs(minutes) / 60,
                     std::abs(minutes) % 60);
}

Status Servers::RunStep(const Step& step, const std::function<Status()>& work) {
  CB_TRY(CheckInterrupt());
  CB_TRY(zone_status_);
  if (execute()) {
    if (const Status done = work(); !done) return WithContext("cannot " + step.text, done.error());
  }
  observer_.StepDone(step);
  return {};
}

Status Servers::RunMoveStep(Step step, const std::function<Result<std::int64_t>()>& work) {
  return RunStep(step, [&]() -> Status {
    CB_ASSIGN(step.rows, work());
    return {};
  });
}

Status Servers::CheckSoleWriter() { return CheckIsSoleWriter(*hot_, options_.local); }

Status Servers::FindReplicas() {
  if (hot_replicas_) return {};
  // The history replica is left out here and checked before a purge, so that a problem with it does
  // not keep partitions from being added.
  std::optional<std::int64_t> history_replica_id;
  if (options_.cold_is_replica && two_servers() && Cold()) {
    CB_ASSIGN(history_replica_id, cold_->Number("SELECT @@server_id"));
  }
  CB_ASSIGN(hot_replicas_, ReplicasOf(*hot_, options_.replicas, history_replica_id));
  return {};
}

Status Servers::CheckReadyToDelete() {
  CB_TRY(CheckWritable(*hot_, options_.local));
  if (options_.check_replicas) CB_TRY(FindReplicas());
  return Throttle();
}

Status Servers::CheckReadyToMove(const std::vector<sql::TableName>& tables) {
  CB_TRY(CheckWritable(*hot_, options_.local));
  if (!options_.check_replicas) return Throttle();
  CB_TRY(FindReplicas());
  for (Replica& replica : *hot_replicas_) {
    CB_TRY(CheckFollows(replica, tables));
    if (options_.cold_is_replica) {
      CB_TRY(CheckTakesMarkedEvents(replica));
    } else if (!two_servers()) {
      CB_TRY(CheckHasOwnStore(replica, *hot_));
    }
  }
  return Throttle();
}

Status Servers::CheckColdReady(const std::string& database) {
  CB_ASSIGN(sql::Connection* const cold, Cold());
  CB_TRY(CheckWritable(*cold, options_.local));
  CB_ASSIGN(auto settings, Settings(*cold));
  if (settings["hbase_sync"] != "ON") {
    return Refuse("with hbase_sync=OFF a power cut could lose archived rows; turn it on");
  }
  if (two_servers() && options_.check_replicas && !cold_replicas_) {
    CB_ASSIGN(auto replicas, ReplicasOf(*cold, {}));
    for (Replica& replica : replicas) CB_TRY(CheckHasOwnStore(replica, *cold));
    cold_replicas_ = std::move(replicas);
  }
  const std::string name = sql::QuoteName(database);
  if (!cold->Run("USE " + name)) {
    CB_TRY(cold->Run("CREATE DATABASE " + name));
    CB_TRY(cold->Run("USE " + name));
  }
  for (const char* probe :
       {"CREATE OR REPLACE TEMPORARY TABLE coldbase_probe (n INT PRIMARY KEY) ENGINE=HBASE "
        "LAYOUT=PACKED",
        "INSERT INTO coldbase_probe VALUES (1)", "DROP TEMPORARY TABLE coldbase_probe"}) {
    if (const Status done = cold->Run(probe); !done) {
      return WithContext("cold storage is not writable", done.error());
    }
  }
  return {};
}

Result<std::string> Servers::ReasonToPause() {
  // The load of a history replica is not looked at, because its idle replication threads count as
  // running.
  const bool loads_cold = two_servers() && !options_.cold_is_replica;
  for (sql::Connection* server : {clock_.get(), loads_cold ? cold_.get() : nullptr}) {
    if (server == nullptr) continue;
    CB_ASSIGN(const auto status, server->Query("SHOW GLOBAL STATUS LIKE 'Threads_running'"));
    if (const std::int64_t running = status.at(0).Number(1);
        running > limits().max_running_threads) {
      return fmt::format("{} threads are running, over --max-load", running);
    }
  }
  for (auto* replicas : {&hot_replicas_, &cold_replicas_}) {
    if (!*replicas) continue;
    for (Replica& replica : **replicas) {
      CB_ASSIGN(const auto lag, LagOf(replica));
      if (!lag) return fmt::format("replica {} is not replicating", replica.address);
      if (*lag > limits().max_lag_seconds) {
        return fmt::format("replica {} is {} s behind, over --max-lag", replica.address, *lag);
      }
    }
  }
  return "";
}

Status Servers::Throttle() {
  CB_TRY(CheckInterrupt());
  if (!execute() || !next_throttle_check_.Expired()) return {};
  const Deadline timeout = Deadline::After(limits().max_pause);
  for (bool first = true;; first = false) {
    CB_ASSIGN(const std::string reason, ReasonToPause());
    if (reason.empty()) break;
    if (timeout.Expired()) {
      return Refuse(fmt::format("stopped after --max-pause: {}; run again later", reason));
    }
    if (first) observer_.Note("pausing: " + reason);
    CB_TRY(Sleep(kThrottleInterval));
  }
  next_throttle_check_ = Deadline::After(kThrottleInterval);
  return {};
}

Result<std::string> CheckCondition(sql::Connection& server, const std::string& from,
                                   const std::string& condition) {
  // The line break ends any `--` comment in the condition. Text with unbalanced parentheses cannot
  // parse both with and without the enclosing pair, so both forms are tried.
  std::string enclosed = fmt::format("({}\n)", condition);
  for (const std::string& form : {condition + '\n', enclosed}) {
    const Status parsed = server.Run(fmt::format("SELECT 1 FROM {} WHERE {} LIMIT 0", from, form));
    if (!parsed) return WithContext(fmt::format("the condition \"{}\"", condition), parsed.error());
  }
  return enclosed;
}

}  // namespace coldbase::tiering
