// Whether two servers are fit to be a primary and its history replica.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tiering/site/site.h"

namespace coldbase::tiering {

// The site's cold server, once both have the settings that keeping history depends on.
Result<sql::Connection*> FitReplica(Site& site);
// The lines that the replica's option file lacks for speed alone.
Result<std::vector<std::string>> AdvisedSettings(sql::Connection& replica);

// Its SHOW SLAVE STATUS. Nullopt if it has no primary.
Result<std::optional<sql::Record>> ReplicationOf(sql::Connection& replica);
// The same, but refuses unless it is replicating from the site's hot server, by GTID.
Result<sql::Record> CheckReplicating(Site& site, sql::Connection& replica);

struct FollowedTable {
  sql::TableName name;
  std::string engine;
  bool sequence = false;
};
// The primary's tables that the replica's filters let through.
Result<std::vector<FollowedTable>> FollowedTables(sql::Connection& primary,
                                                  sql::Connection& replica);
Result<std::vector<std::string>> UserDatabases(sql::Connection& server);

}  // namespace coldbase::tiering
