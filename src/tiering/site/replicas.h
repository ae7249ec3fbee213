// Finding a server's replicas, and whether they can follow.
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
  std::int64_t source_id = 0;  // Zero if unknown.
  std::unique_ptr<sql::Connection> connection;
};

// Those named, as HOST:PORT or an option file, and those that are connected now, their own replicas
// included. An address gets the primary's user and password. Fails if one cannot be reached.
// `left_out` is a server_id.
Result<std::vector<Replica>> ReplicasOf(sql::Connection& primary,
                                        const std::vector<std::string>& named,
                                        std::optional<std::int64_t> left_out = std::nullopt);

// Whether the table filters in a row of the replica's SHOW SLAVE STATUS let the table through.
Result<bool> PassesFilters(sql::Connection& replica, const sql::Record& status,
                           const sql::TableName& table);

// Refuses a replica that has stopped, or whose filters would let only some of the tables through.
Status CheckFollows(Replica& replica, const std::vector<sql::TableName>& tables);
// Refuses a replica that has no HBASE engine, or has the primary's store.
Status CheckKeepsColdRows(Replica& replica, sql::Connection& primary);
// Refuses a replica that leaves out what is logged with skip_replication.
Status CheckTakesMarkedEvents(Replica& replica);

// In seconds, beyond any delay that is meant. Nullopt if it is not replicating.
Result<std::optional<std::int64_t>> LagOf(Replica& replica);

Result<bool> HasEngine(sql::Connection& server);

}  // namespace coldbase::tiering
