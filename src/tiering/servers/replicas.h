// Finding a server's ordinary replicas, and checking that they can apply what a move writes to the
// binary log.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sql_client/connection.h"
#include "sql_client/quote.h"

namespace coldbase::tiering {

struct Replica {
  std::string address;
  std::int64_t server_id = 0;
  std::int64_t source_id = 0;  // The server_id that it replicates from. Zero if unknown.
  std::unique_ptr<sql::Connection> connection;
};

// Connects to the replicas in `named`, each given as HOST:PORT or as an option file, and to every
// replica that is attached to `primary` now, directly or through another replica. A replica that is
// known by its address gets the primary's user and password. The replica whose server_id is
// `excluded` is not looked for. Fails if a replica cannot be reached.
Result<std::vector<Replica>> ReplicasOf(sql::Connection& primary,
                                        const std::vector<std::string>& named,
                                        std::optional<std::int64_t> excluded = std::nullopt);

// Whether the table filters in a row of the replica's SHOW SLAVE STATUS let the table through.
Result<bool> PassesFilters(sql::Connection& replica, const sql::Record& status,
                           const sql::TableName& table);

// Refuses a replica that has stopped, or whose filters let only some of the tables through. Such a
// replica would apply only part of a move.
Status CheckFollows(Replica& replica, const std::vector<sql::TableName>& tables);
// Refuses a replica that could not keep its own copy of the cold rows, because it has no HBASE
// engine or uses the same store as the primary.
Status CheckHasOwnStore(Replica& replica, sql::Connection& primary);
// Refuses a replica that skips the events that are logged with skip_replication. A purge is logged
// in that way, and only the history replica may ignore it.
Status CheckTakesMarkedEvents(Replica& replica);

// Returns the lag in seconds, not counting a configured MASTER_DELAY. Returns nullopt if the
// replica is not replicating.
Result<std::optional<std::int64_t>> LagOf(Replica& replica);

// Whether the server has the HBASE engine loaded.
Result<bool> HasEngine(sql::Connection& server);

}  // namespace coldbase::tiering
