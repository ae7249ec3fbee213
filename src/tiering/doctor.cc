#include "tiering/doctor.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "tiering/dry_run.h"
#include "tiering/due.h"
#include "tiering/health.h"
#include "tiering/history_check.h"
#include "tiering/servers/cluster_check.h"
#include "tiering/servers/visibility.h"

namespace coldbase::tiering {
namespace {

constexpr std::string_view kDatabasePrivileges =
    "SELECT, INSERT, UPDATE, DELETE, CREATE, DROP, ALTER, LOCK TABLES, CREATE TEMPORARY TABLES, "
    "CREATE VIEW, SHOW VIEW, TRIGGER, REFERENCES";
constexpr const char* kBackupWarning =
    "warning: mariadb-backup does not hold rows that are in HBase; back them up with `coldbase "
    "store copy`, as docs/backup.md shows";

// Returns the account's privileges on `database`, or its global privileges if `database` is empty.
// The output of SHOW GRANTS must never be shown, because it contains the password's hash.
Result<std::set<std::string>> Granted(sql::Connection& server, const std::string& database) {
  CB_ASSIGN(const auto lines, server.Query("SHOW GRANTS"));
  std::set<std::string> granted;
  for (const sql::Record& record : lines) {
    const std::string line = record.Text(0);
    const std::size_t on = line.find(" ON ");
    const std::size_t scope_end = line.find(".* TO ");
    if (!line.starts_with("GRANT ") || on == line.npos || scope_end == line.npos || scope_end < on)
      continue;
    const std::string scope = line.substr(on + 4, scope_end - on - 4);
    if (scope != "*") {
      const std::string pattern = sql::SplitNames(scope, '\0').value_or(std::vector{scope}).front();
      CB_ASSIGN(const bool covers,
                server.Number(fmt::format("SELECT {} LIKE BINARY {}", sql::QuoteText(database),
                                          sql::QuoteText(pattern))));
      if (!covers || database.empty()) continue;
    }
    for (const std::string& privilege : Split(line.substr(6, on - 6), ','))
      granted.insert(privilege);
  }
  return granted;
}

Status CheckPrivileges(sql::Connection& server, const std::string& database,
                       std::string_view needed) {
  CB_ASSIGN(const auto granted, Granted(server, database));
  std::vector<std::string> missing = Split(needed, ',');
  std::erase_if(missing, [&](const std::string& one) {
    return granted.contains(one) || granted.contains("ALL PRIVILEGES");
  });
  if (missing.empty()) return {};
  CB_ASSIGN(const std::string account, server.Text("SELECT CURRENT_USER()"));
  const std::size_t at = account.rfind('@');
  return Refuse(fmt::format("some are missing; run: GRANT {} ON {}.* TO {}@{}", Join(missing, ", "),
                            database.empty() ? "*" : sql::QuoteName(database),
                            sql::QuoteText(account.substr(0, at)),
                            sql::QuoteText(account.substr(at + 1))));
}

Status CheckColdPart(Servers& servers, const sql::TableName& name) {
  CB_ASSIGN(const auto table, TieredTable::Open(servers, name, /*to_change=*/false));
  return CheckColdRowsReadable(*table);
}

class Doctor {
 public:
  std::vector<Finding> Run(ServerOptions options, const Policy& policy) {
    options.execute = false;
    check_replicas_ = options.check_replicas;
    const auto servers = Servers::Open(std::move(options), dry_run_);
    if (!servers) {
      Report("connection", Fail(servers.error()), "");
      return findings_;
    }
    sql::Connection& hot = (*servers)->hot();
    Report("connection", {},
           hot.Text("SELECT CONCAT(VERSION(), ', as ', CURRENT_USER())").value_or(""));
    std::set<std::string> databases;
    for (const TablePolicy& table : policy.tables) databases.insert(table.name.database);
    const auto is_tiered = [&](const TablePolicy& table) {
      return FitToTable(**servers, table).value_or(table).tiered;
    };
    const std::size_t tiered = std::ranges::count_if(policy.tables, is_tiered);
    const bool all_tiered = tiered > 0 && tiered == policy.tables.size();
    CheckGrants(hot, databases, "privileges");
    if (tiered > 0) CheckGrantsForTiers(hot);
    if (!all_tiered) {
      Report("replication", (*servers)->CheckReadyToMove({}),
             "the server takes writes, and its replicas can follow");
    }
    if ((*servers)->options().cold_is_replica) {
      std::ranges::move(CheckHistoryReplica(**servers), std::back_inserter(findings_));
      // Rotation needs privileges only on the policy's databases, so this is no failure.
      if (const Status sees = CheckSeesAllTables(hot, "the primary"); !sees)
        Report("other databases", {}, "warning: " + sees.error().message);
      if (const auto replica = (*servers)->Cold()) findings_.push_back(ExamineCluster(**replica));
      Report("backup", {}, kBackupWarning);
    } else {
      // Tiering is local, so it works on a replica too.
      CheckCold(*(all_tiered ? (*servers)->Local().value_or(servers->get()) : servers->get()),
                databases);
    }
    for (const TablePolicy& table : policy.tables) {
      const Result<int> steps = dry_run_.Plan(**servers, table);
      Status usable = steps ? Status() : Fail(steps.error());
      if (usable && is_tiered(table)) usable = CheckColdPart(**servers, table.name);
      Report(table.name.Shown(), usable, FormatCount(steps.value_or(0), "step") + " due");
    }
    return findings_;
  }

 private:
  void Report(std::string check, const Status& status, const std::string& good) {
    findings_.push_back(
        {std::move(check), status.has_value(), status ? good : status.error().message});
  }

  void CheckGrants(sql::Connection& server, const std::set<std::string>& databases,
                   const std::string& check) {
    std::string global = "PROCESS";
    if (check_replicas_ && server.Number("SELECT @@log_bin") == 1) {
      global += server.is_mariadb() ? ", REPLICATION MASTER ADMIN, SLAVE MONITOR"
                                    : ", REPLICATION SLAVE, REPLICATION CLIENT";
    }
    Report(check, CheckPrivileges(server, "", global), global);
    for (const std::string& database : databases) {
      Report(check, CheckPrivileges(server, database, kDatabasePrivileges),
             "all that is needed on " + database);
    }
  }

  void CheckGrantsForTiers(sql::Connection& server) {
    std::vector<std::string> needed;
    if (server.Number("SELECT @@log_bin") == 1) needed.emplace_back("BINLOG ADMIN");
    if (server.Number("SELECT @@read_only") == 1) needed.emplace_back("READ_ONLY ADMIN");
    if (needed.empty()) return;
    const std::string list = Join(needed, ", ");
    Report("privileges", CheckPrivileges(server, "", list), list + ", for tiered tables");
  }

  void CheckCold(Servers& servers, const std::set<std::string>& databases) {
    const Result<sql::Connection*> cold = servers.Cold();
    Report("engine", cold ? Status() : Fail(cold.error()), "HBASE is loaded");
    if (!cold) return;
    sql::Connection& server = **cold;
    if (servers.two_servers()) CheckGrants(server, databases, "cold privileges");
    const std::string store =
        server
            .Text(
                "SELECT IF(@@hbase_uri = '', 'the embedded store, on the server''s own disk,', "
                "CONCAT('namespace ', @@hbase_namespace, ' of ', @@hbase_uri))")
            .value_or("");
    const Status ready = CheckStoreWritable(servers, databases.empty() ? "" : *databases.begin());
    Report("HBase", ready, store + " took a row");
    if (ready) findings_.push_back(ExamineCluster(server));
    const bool embedded = server.Number("SELECT @@hbase_uri = ''").value_or(0) != 0;
    Report("backup", {}, embedded ? "mariadb-backup holds the embedded store" : kBackupWarning);
  }

  bool check_replicas_ = true;
  DryRun dry_run_;
  std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> Diagnose(const ServerOptions& options, const Policy& policy) {
  return Doctor().Run(options, policy);
}

}  // namespace coldbase::tiering
