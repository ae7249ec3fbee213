// The settings and the replication state that a primary and its history replica must have.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tiering/servers/servers.h"

namespace coldbase::tiering {

// Refuses unless both servers have the versions and settings that a history replica depends on.
// Returns the session on the replica, which is the cold server.
Result<sql::Connection*> CheckReplicaRequirements(Servers& servers);
// Returns the option-file lines that the replica lacks and that would only make it faster.
Result<std::vector<std::string>> AdvisedSettings(sql::Connection& replica);

// Returns the replica's SHOW SLAVE STATUS, or nullopt if it has no primary.
Result<std::optional<sql::Record>> ReplicationOf(sql::Connection& replica);
// Like ReplicationOf, but refuses unless the replica is replicating from the hot server, by GTID.
Result<sql::Record> CheckReplicating(Servers& servers, sql::Connection& replica);

struct FollowedTable {
  sql::TableName name;
  std::string engine;
  bool sequence = false;
};
// Returns the primary's tables that the replica's filters let through.
Result<std::vector<FollowedTable>> FollowedTables(sql::Connection& primary,
                                                  sql::Connection& replica);
Result<std::vector<std::string>> UserDatabases(sql::Connection& server);

}  // namespace coldbase::tiering
