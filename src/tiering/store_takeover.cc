#include "tiering/store_takeover.h"

#include "base/text.h"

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
  servers.observer().Note(reason);
  CB_TRY(servers.RunStep({"take_over_store", "store", DescribeTakeover(reason)},
                         [&] { return server.Run("SET GLOBAL hbase_takeover = MOVE"); }));
  return servers.execute() || readable.has_value();
}

Status JoinAsNewServer(Servers& servers) {
  servers.observer().Begin("store");
  CB_TRY(servers.RunStep({"join_as_new_server", "store", "give this server an identity of its own"},
                         [&] { return servers.hot().Run("SET GLOBAL hbase_takeover = COPY"); }));
  servers.observer().Note("it takes effect when the server is restarted");
  return {};
}

}  // namespace coldbase::tiering
