#include "tiering/store_takeover.h"

#include "base/text.h"

namespace coldbase::tiering {
namespace {

// Has the engine open its store, which a server that has just started may not have tried yet.
Status ReadCatalog(sql::Connection& server) {
  CB_TRY(server.Query("SELECT COUNT(*) FROM information_schema.hbase_tables"));
  return {};
}

// What a takeover does about the engine's `problem`. In two cases it gives up data.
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

Result<bool> TakeOverStore(Site& site) {
  sql::Connection& server = site.hot();
  const std::string show = "SHOW GLOBAL STATUS LIKE 'Hbase_store_problem'";
  CB_ASSIGN(auto problem, server.Query(show));
  if (problem.empty()) return true;
  const Status readable = ReadCatalog(server);
  CB_ASSIGN(problem, server.Query(show));
  const std::string reason(problem.front().Text(1));
  if (reason.empty()) {
    CB_TRY(readable);
    return true;
  }
  site.observer().Begin("store");
  site.observer().Note(reason);
  CB_TRY(site.Do({"take_over_store", "store", DescribeTakeover(reason)},
                 [&] { return server.Run("SET GLOBAL hbase_takeover = MOVE"); }));
  return site.execute() || readable.has_value();
}

Status JoinAsNewServer(Site& site) {
  site.observer().Begin("store");
  CB_TRY(site.Do({"join_as_new_server", "store", "give this server an identity of its own"},
                 [&] { return site.hot().Run("SET GLOBAL hbase_takeover = COPY"); }));
  site.observer().Note("it takes effect when the server is restarted");
  return {};
}

}  // namespace coldbase::tiering
