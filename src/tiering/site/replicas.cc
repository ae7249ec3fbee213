#include "tiering/site/replicas.h"

#include <fmt/core.h>
#include <mysqld_error.h>

#include <algorithm>
#include <set>

#include "base/text.h"

namespace coldbase::tiering {
namespace {

constexpr unsigned kUsualPort = 3306;

Failure Unchecked(std::string_view what, const Error& error) {
  return Fail(error.code,
              fmt::format("cannot check {}: {}; name each replica with --replica, or go "
                          "without checks by --no-check-replicas",
                          what, error.message));
}

Failure CannotFollow(const Replica& replica, std::string_view why) {
  return Fail(ErrorCode::kRefused,
              fmt::format("replica {} cannot follow: {}", replica.address, why));
}

sql::Login LoginAt(sql::Login login, const std::string& address) {
  if (Contains(address, "/") || address.ends_with(".cnf")) return {.defaults_file = address};
  const std::size_t colon = address.ends_with(']') ? std::string::npos : address.rfind(':');
  login.host = address.substr(0, colon);
  std::erase_if(*login.host, [](char letter) { return letter == '[' || letter == ']'; });
  login.port =
      colon == std::string::npos ? kUsualPort : ParseInteger(address.substr(colon + 1)).value_or(1);
  login.socket.reset();
  return login;
}

Result<Replica> Reach(const sql::Login& login, const std::string& address) {
  auto connection = sql::Connection::Open(LoginAt(login, address));
  if (!connection) return Unchecked("replica " + address, connection.error());
  CB_ASSIGN(const std::int64_t id, (*connection)->Number("SELECT @@server_id"));
  return Replica{.address = address, .server_id = id, .connection = std::move(*connection)};
}

Status Discover(sql::Connection& source, const sql::Login& login,
                const std::set<std::int64_t>& left_out, std::vector<Replica>& replicas) {
  CB_ASSIGN(const bool logs, source.Number("SELECT @@log_bin"));
  if (!logs) return {};
  CB_ASSIGN(const std::int64_t source_id, source.Number("SELECT @@server_id"));
  const auto hosts = source.Query(source.is_mariadb() ? "SHOW SLAVE HOSTS" : "SHOW REPLICAS");
  // Once some are known, by name or from their source, the list is not insisted on.
  if (!hosts && !replicas.empty() && source.error_number() == ER_SPECIFIC_ACCESS_DENIED_ERROR)
    return {};
  if (!hosts) {
    return Unchecked(
        "for replicas",
        {hosts.error().code, hosts.error().message + "; `coldbase doctor` prints the GRANT"});
  }
  for (const sql::Record& host : *hosts) {
    const std::int64_t id = host.Number(0);
    if (left_out.contains(id)) continue;
    if (std::ranges::find(replicas, id, &Replica::server_id) == replicas.end()) {
      const std::string what = fmt::format("the replica with server_id {}", id);
      if (host.Text(1).empty())
        return Unchecked(what, {ErrorCode::kRefused, "it has no report_host"});
      CB_ASSIGN(replicas.emplace_back(),
                Reach(login, fmt::format("{}:{}", host.Text(1), host.Named("port").value_or(""))));
      if (replicas.back().server_id != id) {
        return Unchecked(what,
                         {ErrorCode::kRefused, replicas.back().address + " is another server"});
      }
    }
    std::ranges::find(replicas, id, &Replica::server_id)->source_id = source_id;
  }
  return {};
}

// MySQL has renamed the fields.
std::string Field(const sql::Record& status, std::string_view mariadb,
                  std::string_view mysql = "") {
  return std::string(status.Named(mariadb).value_or(status.Named(mysql).value_or("")));
}

Result<sql::Record> StatusOf(Replica& replica) {
  sql::Connection& server = *replica.connection;
  const auto channels =
      server.Query(server.is_mariadb() ? "SHOW ALL SLAVES STATUS" : "SHOW REPLICA STATUS");
  if (!channels) return Unchecked("replica " + replica.address, channels.error());
  if (channels->empty()) return CannotFollow(replica, "it is no replica; correct --replica");
  const auto ours = std::ranges::find(*channels, std::to_string(replica.source_id), [](auto& one) {
    return Field(one, "Master_Server_Id", "Source_Server_Id");
  });
  return ours == channels->end() ? channels->front() : *ours;
}

}  // namespace

// The server's own order of rules.
Result<bool> PassesFilters(sql::Connection& replica, const sql::Record& status,
                           const sql::TableName& table) {
  const std::string name = table.database + '.' + table.table;
  for (const bool wild : {false, true}) {
    for (const bool wanted : {true, false}) {
      const std::string rules =
          Field(status,
                fmt::format("Replicate_{}{}_Table", wild ? "Wild_" : "", wanted ? "Do" : "Ignore"));
      for (const std::string& rule : Split(rules, ',')) {
        CB_ASSIGN(const bool matches,
                  replica.Number(fmt::format("SELECT {} {} {}", sql::QuoteText(name),
                                             wild ? "LIKE" : "=", sql::QuoteText(rule))));
        if (matches) return wanted;
      }
    }
  }
  return Field(status, "Replicate_Do_Table").empty() &&
         Field(status, "Replicate_Wild_Do_Table").empty();
}

Result<std::vector<Replica>> ReplicasOf(sql::Connection& primary,
                                        const std::vector<std::string>& named,
                                        std::optional<std::int64_t> left_out) {
  std::vector<Replica> replicas;
  for (const std::string& address : named) {
    CB_ASSIGN(replicas.emplace_back(), Reach(primary.login(), address));
  }
  CB_ASSIGN(const std::int64_t id, primary.Number("SELECT @@server_id"));
  CB_TRY(Discover(primary, primary.login(), {id, left_out.value_or(id)}, replicas));
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile.
  for (std::size_t i = 0; i < replicas.size(); ++i) {
    CB_TRY(
        Discover(*replicas[i].connection, primary.login(), {id, left_out.value_or(id)}, replicas));
  }
  return replicas;
}

Status CheckFollows(Replica& replica, const std::vector<sql::TableName>& tables) {
  CB_ASSIGN(const sql::Record status, StatusOf(replica));
  if (Field(status, "Slave_SQL_Running", "Replica_SQL_Running") != "Yes") {
    return CannotFollow(replica, "its SQL thread has stopped; see SHOW REPLICA STATUS there");
  }
  std::vector<std::string> skipped;
  for (const sql::TableName& table : tables) {
    CB_ASSIGN(const bool passes, PassesFilters(*replica.connection, status, table));
    if (!passes) skipped.push_back(table.Shown());
  }
  if (skipped.empty() || skipped.size() == tables.size()) return {};
  return CannotFollow(
      replica, fmt::format("its filters skip {}; let them through as well", Join(skipped, ", ")));
}

Status CheckTakesMarkedEvents(Replica& replica) {
  CB_ASSIGN(const std::string choice,
            replica.connection->Text("SELECT @@replicate_events_marked_for_skip"));
  if (choice == "REPLICATE") return {};
  return CannotFollow(
      replica, "it would miss the removals; set replicate_events_marked_for_skip=REPLICATE there");
}

Result<bool> HasEngine(sql::Connection& server) {
  return server.HasRows(
      "SELECT 1 FROM information_schema.engines WHERE engine = 'HBASE' AND support IN ('YES', "
      "'DEFAULT')");
}

Status CheckKeepsColdRows(Replica& replica, sql::Connection& primary) {
  CB_ASSIGN(const bool has_engine, HasEngine(*replica.connection));
  if (!has_engine) return CannotFollow(replica, "it has no HBASE engine; load ha_hbase there");
  // Each server may log in to the one cluster in its own way.
  constexpr const char* kStore =
      "SELECT IF(@@hbase_uri = '', '', "
      "CONCAT(SUBSTRING_INDEX(@@hbase_uri, '?', 1), ' ', @@hbase_namespace))";
  CB_ASSIGN(const std::string theirs, replica.connection->Text(kStore));
  if (theirs.empty() || primary.Text(kStore) != theirs) return {};
  return CannotFollow(replica, "it has the primary's store; give it another hbase_namespace");
}

Result<std::optional<std::int64_t>> LagOf(Replica& replica) {
  CB_ASSIGN(const sql::Record status, StatusOf(replica));
  const auto behind = ParseInteger(Field(status, "Seconds_Behind_Master", "Seconds_Behind_Source"));
  if (!behind) return std::nullopt;
  return *behind - ParseInteger(Field(status, "SQL_Delay")).value_or(0);
}

}  // namespace coldbase::tiering
