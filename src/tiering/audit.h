// Comparing cold rows with the ledger.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tiering/history/history.h"

namespace coldbase::tiering {

// The entries whose rows count.
inline constexpr const char* kBatches = "kind IN ('partition', 'rows') AND state <> 'open'";

struct Audit {
  std::vector<Entry> corrected;  // Those that differ, as they would have to be.
  std::vector<std::string> differences;
  std::vector<std::string> details;  // What Explain says of each batch that differs.
  std::uint64_t rows = 0;
  std::int64_t last_batch = 0;
};

// Of the cold rows that meet `condition`.
Result<Audit> Examine(History& history, const Ledger& ledger, const std::string& condition);

std::string Difference(const Entry& entry, const Tally& found);
// That, with where the batch's rows are and what the comparison cannot show. The user reads it
// before a difference is accepted.
std::string Explain(const sql::Table& table, const Entry& entry, const Tally& found);

// Runs CHECK TABLE, which unlike a query reads past the server's cache.
Status CheckBlocks(sql::Connection& server, const sql::TableName& table);

Step Verified(const sql::TableName& table, std::uint64_t rows);
Step Accepted(const sql::TableName& table, const std::vector<std::string>& differences);

}  // namespace coldbase::tiering
