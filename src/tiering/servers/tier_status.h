// Asks the engine whether a table is tiered, and what its cold part holds.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "sql_client/connection.h"
#include "sql_client/quote.h"

namespace coldbase::tiering {

// The name of the CHECK constraint that marks a table as tiered.
inline constexpr std::string_view kTierMark = "coldbase_tiered";

struct TierStatus {
  // Returns nullopt if the table is not tiered, or does not exist. Never waits for the store.
  static Result<std::optional<TierStatus>> Read(sql::Connection& server,
                                                const sql::TableName& table);

  // The engine counts tombstones only up to a limit, so this can be too high until the next fold.
  std::uint64_t cold_rows = 0;
  std::optional<std::uint64_t> cold_bytes;  // Unset if the store has not answered.
  std::optional<std::uint64_t> free_bytes;  // On the disk that holds the hot rows.
  std::string id;          // It stays with the table for as long as that is tiered on this server.
  std::string generation;  // It changes whenever a row becomes cold.
};

Result<bool> IsTiered(sql::Connection& server, const sql::TableName& table);
// Whether the server has an engine that can tier tables.
Result<bool> SupportsTiers(sql::Connection& server);
// Whether the table has a constraint named kTierMark. A copy of a tiered table has that constraint
// too, and is not tiered.
Result<bool> HasTierMark(sql::Connection& server, const sql::TableName& table);

}  // namespace coldbase::tiering
