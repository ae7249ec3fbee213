#include "tiering/servers/replicas.h"

#include <fmt/core.h>
#include <mysqld_error.h>

#include <algorithm>
#include <set>

#include "base/text.h"

namespace coldbase::tiering {
namespace {

constexpr unsigned kUsualPort = 3306;

Failure CannotCheck(std::string_view what, const Error& error) {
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

Result<Replica> ConnectToReplica(const sql::Login& login, const std::string& address) {
  auto connection = sql::Connection::Open(LoginAt(login, address));
  if (!connection) return CannotCheck("replica " + address, connection.error());
  CB_ASSIGN(const std::int64_t id, (*connection)->Number("SELECT @@server_id"));
  return Replica{.address = address, .server_id = id, .connection = std::move(*connection)};
}

Status DiscoverReplicas(sql::Connection& source, const sql::Login& login,
                        const std::set<std::int64_t>& excluded, std::vector<Replica>& replicas) {
  CB_ASSIGN(const bool logs, source.Number("SELECT @@log_bin"));
  if (!logs) return {};
  CB_ASSIGN(const std::int64_t source_id, source.Number("SELECT @@server_id"));
  const auto hosts = source.Query(source.is_mariadb() ? "SHOW SLAVE HOSTS" : "SHOW REPLICAS");
  // The account may lack the privilege to list this server's replicas. That is accepted if some
  // replicas are known already, because the user named them or another server listed them.
  if (!hosts && !replicas.empty() && source.error_number() == ER_SPECIFIC_ACCESS_DENIED_ERROR)
    return {};
  if (!hosts) {
    return CannotCheck(
        "for replicas",
        {hosts.error().code, hosts.error().message + "; `coldbase doctor` prints the GRANT"});
  }
  for (const sql::Record& host : *hosts) {
    const std::int64_t id = host.Number(0);
    if (excluded.contains(id)) continue;
    if (std::ranges::find(replicas, id, &Replica::server_id) == replicas.end()) {
      const std::string what = fmt::format("the replica with server_id {}", id);
      if (host.Text(1).empty())
        return CannotCheck(what, {ErrorCode::kRefused, "it has no report_host"});
      CB_ASSIGN(replicas.emplace_back(),
                ConnectToReplica(
                    login, fmt::format("{}:{}", host.Text(1), host.Named("port").value_or(""))));
      if (replicas.back().server_id != id) {
        return CannotCheck(what,
                           {ErrorCode::kRefused, replicas.back().address + " is another server"});
      }
    }
    std::ranges::find(replicas, id, &Replica::server_id)->source_id = source_id;
  }
  return {};
}

// Reads a field of SHOW SLAVE STATUS, for which MySQL may have a different name.
std::string StatusField(const sql::Record& status, std::string_view mariadb,
                        std::string_view mysql = "") {
  return std::string(status.Named(mariadb).value_or(status.Named(mysql).value_or("")));
}

Result<sql::Record> ReplicaStatusOf(Replica& replica) {
  sql::Connection& server = *replica.connection;
  const auto channels =
      server.Query(server.is_mariadb() ? "SHOW ALL SLAVES STATUS" : "SHOW REPLICA STATUS");
  if (!channels) return CannotCheck("replica " + replica.address, channels.error());
  if (channels->empty()) return CannotFollow(replica, "it is no replica; correct --replica");
  const auto ours = std::ranges::find(*channels, std::to_string(replica.source_id), [](auto& one) {
    return StatusField(one, "Master_Server_Id", "Source_Server_Id");
  });
  return ours == channels->end() ? channels->front() : *ours;
}

}  // namespace

// Applies the rules in the server's order: exact names before wildcards, and within each, "do"
// before "ignore". The first match decides.
Result<bool> PassesFilters(sql::Connection& replica, const sql::Record& status,
                           const sql::TableName& table) {
  const std::string name = table.database + '.' + table.table;
  for (const bool wild : {false, true}) {
    for (const bool wanted : {true, false}) {
      const std::string rules = StatusField(
          status,
          fmt::format("Replicate_{}{}_Table", wild ? "Wild_" : "", wanted ? "Do" : "Ignore"));
      for (const std::string& rule : Split(rules, ',')) {
        CB_ASSIGN(const bool matches,
                  replica.Number(fmt::format("SELECT {} {} {}", sql::QuoteText(name),
                                             wild ? "LIKE" : "=", sql::QuoteText(rule))));
        if (matches) return wanted;
      }
    }
  }
  return StatusField(status, "Replicate_Do_Table").empty() &&
         StatusField(status, "Replicate_Wild_Do_Table").empty();
}

Result<std::vector<Replica>> ReplicasOf(sql::Connection& primary,
                                        const std::vector<std::string>& named,
                                        std::optional<std::int64_t> excluded) {
  std::vector<Replica> replicas;
  for (const std::string& address : named) {
    CB_ASSIGN(replicas.emplace_back(), ConnectToReplica(primary.login(), address));
  }
  CB_ASSIGN(const std::int64_t id, primary.Number("SELECT @@server_id"));
  CB_TRY(DiscoverReplicas(primary, primary.login(), {id, excluded.value_or(id)}, replicas));
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile.
  for (std::size_t i = 0; i < replicas.size(); ++i) {
    CB_TRY(DiscoverReplicas(*replicas[i].connection, primary.login(), {id, excluded.value_or(id)},
                            replicas));
  }
  return replicas;
}

Status CheckFollows(Replica& replica, const std::vector<sql::TableName>& tables) {
  CB_ASSIGN(const sql::Record status, ReplicaStatusOf(replica));
  if (StatusField(status, "Slave_SQL_Running", "Replica_SQL_Running") != "Yes") {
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

Status CheckHasOwnStore(Replica& replica, sql::Connection& primary) {
  CB_ASSIGN(const bool has_engine, HasEngine(*replica.connection));
  if (!has_engine) return CannotFollow(replica, "it has no HBASE engine; load ha_hbase there");
  // Two servers may reach one cluster with different login options, so the part of the URI after
  // `?` is left out of the comparison.
  constexpr const char* kStore =
      "SELECT IF(@@hbase_uri = '', '', "
      "CONCAT(SUBSTRING_INDEX(@@hbase_uri, '?', 1), ' ', @@hbase_namespace))";
  CB_ASSIGN(const std::string theirs, replica.connection->Text(kStore));
  if (theirs.empty() || primary.Text(kStore) != theirs) return {};
  return CannotFollow(replica, "it has the primary's store; give it another hbase_namespace");
}

Result<std::optional<std::int64_t>> LagOf(Replica& replica) {
  CB_ASSIGN(const sql::Record status, ReplicaStatusOf(replica));
  const auto behind =
      ParseInteger(StatusField(status, "Seconds_Behind_Master", "Seconds_Behind_Source"));
  if (!behind) return std::nullopt;
  return *behind - ParseInteger(StatusField(status, "SQL_Delay")).value_or(0);
}

}  // namespace coldbase::tiering
