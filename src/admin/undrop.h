// Dropped tables, as a server lists them and brings them back.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sql_client/connection.h"
#include "sql_client/quote.h"

namespace coldbase::admin {

struct Dropped {
  sql::TableName name;
  std::int64_t id = 0;
  std::int64_t partitions = 0;
  std::int64_t rows = 0;
  std::int64_t bytes = 0;
  std::string dropped_at;  // In UTC.
  std::string kept_until;
};

// The oldest first.
Result<std::vector<Dropped>> ListDropped(sql::Connection& connection);

struct UndropRequest {
  std::optional<sql::TableName> table;
  std::int64_t id = 0;  // Zero for the last drop of that name.
  std::optional<sql::TableName> as;
};

// Returns the drop that is restored, or would be. The table's database is created if it is gone.
Result<Dropped> Undrop(sql::Connection& connection, const sql::TableName& table,
                       const UndropRequest& request, bool execute);

}  // namespace coldbase::admin
