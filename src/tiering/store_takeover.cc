#include "tiering/store_takeover.h"

#include <fmt/core.h>

#include <set>

#include "base/text.h"
#include "tiering/servers/visibility.h"

namespace coldbase::tiering {
namespace {

// Makes the engine open its store. A server that has just started may not have tried that yet, and
// so would report no problem.
Status ReadCatalog(sql::Connection& server) {
  CB_TRY(server.Query("SELECT COUNT(*) FROM information_schema.hbase_tables"));
  return {};
}

// Describes what a takeover would do, given the engine's message in Hbase_store_problem. For two
// problems a takeover gives up data, which the description must make plain. Those problems are
// recognized by the wording of the engine's messages.
std::string DescribeTakeover(std::string_view problem) {
  if (Contains(problem, "To start an empty store")) {
    return "start an EMPTY store, which has none of this server's HBASE tables or cold rows";
  }
  if (Contains(problem, "has gone back in time")) {
    return "accept an OLDER copy of the store, and LOSE the changes that were made after it";
  }
  return "make this server the owner of the store as it is now";
}

Result<std::set<std::string>> QueryTableNames(sql::Connection& server, std::string_view from) {
  CB_ASSIGN(const auto records,
            server.Query(fmt::format("SELECT table_schema, table_name FROM {}", from)));
  std::set<std::string> names;
  for (const sql::Record& record : records)
    names.insert(fmt::format("{}.{}", record.Text(0), record.Text(1)));
  return names;
}

// The previous owner may have moved a table between InnoDB and HBase after this server's files were
// copied. This server then has an outdated InnoDB table in place of the HBASE table, or no table at
// all. Only the operator can say which rows are wanted, so both cases are reported.
Status ReportEngineChanges(Servers& servers) {
  sql::Connection& server = servers.hot();
  CB_ASSIGN(const bool sees_all, SeesAllTables(server));
  if (!sees_all) {
    servers.observer().Note(
        "warning: the account lacks SELECT on *.*, so only the tables that it can see are checked "
        "for a change of engine");
  }
  CB_ASSIGN(const auto stored, QueryTableNames(server, "information_schema.hbase_tables"));
  CB_ASSIGN(const auto local,
            QueryTableNames(server, "information_schema.tables WHERE engine <> 'HBASE'"));
  for (const std::string& name : stored) {
    if (!local.contains(name)) continue;
    const std::string text = fmt::format(
        "{} is in another engine here, and hides the store's table of that name, which may have "
        "newer rows; give the local table another name with RENAME TABLE, and compare the two",
        name);
    if (servers.execute()) {
      servers.observer().Failed({ErrorCode::kAlreadyExists, text});
    } else {
      servers.observer().Note(text);
    }
  }
  // The tables in which a move keeps expired or restored rows are dropped on purpose.
  CB_ASSIGN(const auto dropped,
            QueryTableNames(server,
                            "information_schema.hbase_dropped WHERE table_name NOT REGEXP "
                            "'_cold_removed_[0-9]+$'"));
  for (const std::string& name : dropped) {
    if (stored.contains(name) || local.contains(name)) continue;
    servers.observer().Note(fmt::format(
        "{} was dropped or moved to another engine, and this server does not have it. The store "
        "keeps its rows only for hbase_drop_retention; if you need them, run `coldbase undrop` now",
        name));
  }
  return {};
}

}  // namespace

Result<bool> TakeOverStore(Servers& servers) {
  sql::Connection& server = servers.hot();
  const std::string show = "SHOW GLOBAL STATUS LIKE 'Hbase_store_problem'";
  CB_ASSIGN(auto problem, server.Query(show));
  // A server without the engine has no such status variable.
  if (problem.empty()) return true;
  const Status readable = ReadCatalog(server);
  CB_ASSIGN(problem, server.Query(show));
  const std::string reason(problem.front().Text(1));
  if (reason.empty()) {
    CB_TRY(readable);
    return true;
  }
  servers.observer().Begin("store");
  // The engine's message ends by advising a takeover, which the user is already running.
  if (!servers.execute()) servers.observer().Note(reason);
  CB_TRY(servers.RunStep({"take_over_store", "store", DescribeTakeover(reason)},
                         [&] { return server.Run("SET GLOBAL hbase_takeover = MOVE"); }));
  if (!servers.execute() && !readable) return false;
  CB_TRY(ReportEngineChanges(servers));
  return true;
}

Status JoinAsNewServer(Servers& servers) {
  servers.observer().Begin("store");
  CB_TRY(servers.RunStep({"join_as_new_server", "store", "give this server an identity of its own"},
                         [&] { return servers.hot().Run("SET GLOBAL hbase_takeover = COPY"); }));
  servers.observer().Note("it takes effect when the server is restarted");
  return {};
}

}  // namespace coldbase::tiering
