// Finding a server's replicas, and whether they can follow.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sql/connection.h"
#include "sql/quote.h"

namespace coldbase::tiering {

struct Replica {
  std::string address;
  std::int64_t server_id = 0;
  std::int64_t source_id = 0;  // Zero if unknown.
  std::unique_ptr<sql::Connection> connection;
};

// Those named, as HOST:PORT or an option file, and those that are connected now, their own replicas
// included. An address gets the primary's user and password. Fails if one cannot be reached.
Result<std::vector<Replica>> ReplicasOf(sql::Connection& primary,
                                        const std::vector<std::string>& named);

// Refuses a replica that has stopped, or whose filters would let only some of the tables through.
Status CheckFollows(Replica& replica, const std::vector<sql::TableName>& tables);
// Refuses a replica that has no HBASE engine, or has the primary's store.
Status CheckKeepsColdRows(Replica& replica, sql::Connection& primary);

// In seconds, beyond any delay that is meant. Nullopt if it is not replicating.
Result<std::optional<std::int64_t>> LagOf(Replica& replica);

Result<bool> HasEngine(sql::Connection& server);

}  // namespace coldbase::tiering
