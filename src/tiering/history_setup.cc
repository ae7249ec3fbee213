#include "tiering/history_setup.h"

#include <fmt/core.h>

#include "base/crash_point.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "sql_client/values.h"
#include "tiering/archived_table/plaintext.h"
#include "tiering/moves/copy.h"
#include "tiering/replica/cascades.h"
#include "tiering/replica/requirements.h"
#include "tiering/replica/table_definition.h"
#include "tiering/servers/locks.h"
#include "tiering/servers/visibility.h"

namespace coldbase::tiering {
namespace {

// The copies are filled in this database, and then get their real names in one RENAME TABLE. The
// same statement renames a marker table to `finished`, which tells a later run that the copy is
// complete and only replication is left to start.
constexpr const char* kSetupDatabase = "coldbase_setup";
constexpr const char* kFinished = "finished";

std::string ChangeMaster(const sql::Login& link) {
  std::string statement = fmt::format(
      "CHANGE MASTER TO MASTER_HOST = {}, MASTER_PORT = {}, MASTER_USER = {}, "
      "MASTER_PASSWORD = {}, MASTER_USE_GTID = slave_pos, MASTER_CONNECT_RETRY = 5, "
      "MASTER_SSL = {:d}, MASTER_SSL_VERIFY_SERVER_CERT = {:d}",
      sql::QuoteText(link.host.value_or("")), link.port, sql::QuoteText(link.user.value_or("")),
      sql::QuoteText(link.password.value_or("")), link.tls > sql::Tls::kOff,
      link.tls == sql::Tls::kVerified);
  if (link.authority_file) statement += ", MASTER_SSL_CA = " + sql::QuoteText(*link.authority_file);
  // The client's ssl-cert is MASTER_SSL_CERT, and so on.
  for (const auto& [name, value] : link.tls_options)
    statement += fmt::format(", MASTER_SSL_{} = {}", name.substr(4), sql::QuoteText(value));
  return statement;
}

Result<sql::Login> LinkLogin(Servers& servers, const std::optional<std::string>& link_file) {
  sql::Login link = servers.hot().EffectiveLogin();
  if (link_file) {
    const auto tried = sql::Connection::Open({.defaults_file = link_file});
    if (!tried) return WithContext(*link_file, tried.error());
    link = (*tried)->EffectiveLogin();
  }
  // The length is checked here, because the server's own error would quote the password.
  constexpr std::size_t kMaxPasswordBytes = 96;
  if (link.password.value_or("").size() > kMaxPasswordBytes)
    return Refuse("a replica's password has at most 96 bytes; choose a shorter one");
  for (const char* name : {"ssl-fp", "ssl-fplist", "tls-version"}) {
    if (!link.tls_options.contains(name)) continue;
    return Refuse(fmt::format(
        "replication has no setting like {}; give a --replication-defaults-file without it", name));
  }
  if (link.host) return link;
  return Refuse(
      "the replica cannot reach the primary by a socket; give --replication-defaults-file, "
      "with a host, a port, a user and a password");
}

class ReplicaSetup {
 public:
  ReplicaSetup(Servers& servers, sql::Connection& replica)
      : servers_(servers), primary_(servers.hot()), replica_(replica) {}

  Status Run(const std::optional<std::string>& link_file) {
    RunLock lock;
    if (servers_.execute()) CB_TRY(lock.Take(servers_, replica_, {kSetupDatabase, kFinished}));
    CB_TRY(replica_.Run("SET sql_log_bin = 0"));
    CB_ASSIGN(const bool copied, sql::Exists(replica_, {kSetupDatabase, kFinished}));
    CB_ASSIGN(const auto replication, ReplicationOf(replica_));
    if (replication && !copied) {
      CB_TRY(CheckReplicating(servers_, replica_));
      return {};
    }
    CB_ASSIGN(const sql::Login link, LinkLogin(servers_, link_file));
    if (!copied) CB_TRY(CopyTables());
    const std::string address = fmt::format("{}:{}", link.host.value_or(""), link.port);
    return servers_.RunStep({"start_replica", address, "replicate from " + address},
                            [&] { return StartReplication(link); });
  }

 private:
  struct PlannedTable {
    sql::TableName name;
    bool sequence = false;
    std::string definition;

    bool operator==(const PlannedTable&) const = default;
  };

  Result<std::vector<PlannedTable>> Plan() {
    CB_ASSIGN(const auto tables, FollowedTables(primary_, replica_));
    std::vector<PlannedTable> plan;
    for (const FollowedTable& table : tables) {
      plan.push_back({table.name, table.sequence});
      if (table.sequence) continue;
      const std::string name = table.name.Shown();
      if (table.engine != "InnoDB" && table.engine != "HBASE") {
        return Refuse(
            fmt::format("{} is in {}, which cannot be copied as of one instant; convert it, "
                        "or give the replica replicate_ignore_table={}",
                        name, table.engine, name));
      }
      CB_ASSIGN(const bool taken, sql::Exists(replica_, table.name));
      if (taken) return Refuse(fmt::format("the replica has a table {} already; rename it", name));
      CB_TRY(sql::Describe(primary_, table.name));
      CB_TRY(CheckPlaintextAllowed(servers_, table.name));
      const auto definition = ReplicaTableDefinition(primary_, table.name);
      if (!definition) return WithContext(name, definition.error());
      plan.back().definition = *definition;
    }
    CB_TRY(CheckCascades(primary_, replica_));
    return plan;
  }

  Status MakeDatabases() {
    CB_TRY(replica_.Run(fmt::format("CREATE OR REPLACE DATABASE {}", kSetupDatabase)));
    CB_ASSIGN(const auto databases, UserDatabases(primary_));
    for (const std::string& database : databases) {
      const std::string name = sql::QuoteName(database);
      CB_TRY(primary_.Run("USE " + name));
      CB_ASSIGN(const std::string collation, primary_.Text("SELECT @@collation_database"));
      CB_TRY(replica_.Run("CREATE DATABASE IF NOT EXISTS " + name));
      CB_TRY(replica_.Run(
          fmt::format("ALTER DATABASE {} COLLATE {}", name, sql::QuoteText(collation))));
    }
    return {};
  }

  // Returns the GTID position of the snapshot.
  Result<std::string> TakeSnapshot(const std::vector<PlannedTable>& plan) {
    CB_TRY(primary_.Run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"));
    CB_TRY(primary_.Run("START TRANSACTION WITH CONSISTENT SNAPSHOT"));

    CB_ASSIGN(const auto place, primary_.Query("SHOW STATUS LIKE 'Binlog\\_snapshot\\_%'"));
    CB_ASSIGN(const auto position, primary_.Query(fmt::format("SELECT BINLOG_GTID_POS({}, {})",
                                                              sql::QuoteText(place.at(0).Text(1)),
                                                              place.at(1).Number(1))));
    if (!position.at(0)[0]) return Refuse("the primary cannot tell its GTID position; run again");
    // A snapshot does not protect against DDL. These reads take metadata locks, which block DDL
    // from here on. DDL that ran since the snapshot began is detected below.
    for (const PlannedTable& table : plan) {
      if (!table.sequence)
        CB_TRY(primary_.Query("SELECT 1 FROM " + table.name.Quoted() + " LIMIT 0"));
    }
    CB_TRY(CheckNoDdlSince(place.at(0).Text(1), place.at(1).Number(1)));
    CB_TRY(MakeDatabases());
    CB_ASSIGN(const auto now, Plan());
    if (now != plan) return Altered();
    return position.at(0).Text(0);
  }

  Status CheckNoDdlSince(const std::string& file, std::int64_t offset) {
    constexpr std::size_t kInfo = 5;
    CB_ASSIGN(const auto logs, primary_.Query("SHOW BINARY LOGS"));
    bool reached = false;
    for (const sql::Record& log : logs) {
      reached = reached || log.Text(0) == file;
      if (!reached) continue;
      CB_ASSIGN(const auto events,
                primary_.Query(fmt::format("SHOW BINLOG EVENTS IN {} FROM {}",
                                           sql::QuoteText(log.Text(0)), std::exchange(offset, 0))));
      // The GTID event of a transaction reads "BEGIN GTID ...", and that of DDL reads "GTID ...".
      for (const sql::Record& event : events) {
        if (event.Text(2) == "Gtid" && event.Text(kInfo).starts_with("GTID ")) return Altered();
      }
    }
    return {};
  }

  static Failure Altered() {
    return Fail(ErrorCode::kTableChanged, "the primary's tables were altered meanwhile; run again");
  }

  Result<std::int64_t> CopyTable(const PlannedTable& table, const sql::TableName& copy) {
    CB_ASSIGN(sql::Table source, sql::Describe(primary_, table.name));
    CB_ASSIGN(const std::string definition, ReplicaTableDefinition(primary_, table.name));
    if (definition != table.definition) return Altered();
    CB_TRY(replica_.Run(fmt::format("CREATE TABLE {} {}", copy.Quoted(), table.definition)));
    CB_ASSIGN(const sql::Table target, sql::Describe(replica_, copy));
    CB_ASSIGN(const sql::Size size, sql::SizeOf(primary_, table.name));
    std::erase_if(source.columns,
                  [](auto& one) { return one.generated == sql::Generated::kVirtual; });
    Checksummer checksummer(source.columns);
    sql::Inserter inserter(replica_, target, source.columns);
    sql::Transaction transaction(replica_);
    CB_TRY(transaction.Begin());
    const auto add = [&](sql::Row row) -> Status {
      checksummer.Add(row);
      CB_ASSIGN(const bool sent, inserter.Add(row));
      if (sent)
        servers_.observer().Progress("copying " + table.name.Shown(), checksummer.checksum().rows,
                                     size.rows);
      return {};
    };
    CB_TRY(primary_.ForEach(
        fmt::format("SELECT {} FROM {}", sql::SelectList(source.columns), table.name.Quoted()),
        add));

    CB_TRY(inserter.Flush());
    CB_TRY(transaction.Commit());
    CrashPoint("copied");
    CB_TRY(CompareRows(servers_, replica_, copy.Quoted(), checksummer, table.name.Shown()));
    return checksummer.checksum().rows;
  }

  // The sequence's state is not copied, because each replicated change carries the whole state.
  Status CopySequence(const sql::TableName& name) {
    return replica_.Run("CREATE SEQUENCE IF NOT EXISTS " + name.Quoted());
  }

  Status CopyTables() {
    CB_TRY(CheckSeesAllTables(primary_, "the primary"));
    CB_ASSIGN(const auto plan, Plan());
    std::string position;
    if (servers_.execute()) {
      CB_ASSIGN(position, TakeSnapshot(plan));
    }
    std::string rename = fmt::format("RENAME TABLE {0}.mark TO {0}.{1}", kSetupDatabase, kFinished);
    for (const PlannedTable& table : plan) {
      const std::string name = table.name.Shown();
      if (table.sequence) {
        CB_TRY(servers_.RunStep({"create_table", name, "create sequence " + name},
                                [&] { return CopySequence(table.name); }));
        continue;
      }
      const sql::TableName copy{kSetupDatabase, fmt::format("copy_{}", &table - plan.data())};
      CB_TRY(servers_.RunMoveStep({"copy_table", name, "copy " + name},
                                  [&] { return CopyTable(table, copy); }));
      rename += fmt::format(", {} TO {}", copy.Quoted(), table.name.Quoted());
    }
    if (!servers_.execute()) return {};
    CB_TRY(primary_.Run("COMMIT"));
    CB_TRY(replica_.Run("SET GLOBAL gtid_slave_pos = " + sql::QuoteText(position)));
    CB_TRY(replica_.Run(fmt::format("CREATE TABLE {}.mark (n INT) ENGINE=InnoDB", kSetupDatabase)));
    CB_TRY(replica_.Run(rename));
    CrashPoint("renamed");
    return {};
  }

  Status StartReplication(const sql::Login& link) {
    CB_TRY(replica_.Run("STOP SLAVE"));
    CB_TRY(replica_.Run(ChangeMaster(link)));
    CB_TRY(replica_.Run("START SLAVE"));
    for (;;) {
      CB_ASSIGN(const sql::Record status, CheckReplicating(servers_, replica_));
      if (status.Named("Slave_IO_Running") == "Yes") break;
      CB_TRY(Sleep(std::chrono::milliseconds(50)));
    }
    return replica_.Run(fmt::format("DROP DATABASE {}", kSetupDatabase));
  }

  Servers& servers_;
  sql::Connection& primary_;
  sql::Connection& replica_;
};

}  // namespace

Status SetUpHistoryReplica(Servers& servers, const std::optional<std::string>& link_file) {
  CB_ASSIGN(sql::Connection* const replica, CheckReplicaRequirements(servers));
  CB_ASSIGN(const auto advised, AdvisedSettings(*replica));
  if (!advised.empty())
    servers.observer().Note("the replica would apply changes faster with: " + Join(advised, "; "));
  return ReplicaSetup(servers, *replica).Run(link_file);
}

}  // namespace coldbase::tiering
