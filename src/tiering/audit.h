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
  std::uint64_t rows = 0;
  std::int64_t last_batch = 0;
};

// Of the cold rows that meet `condition`.
Result<Audit> Examine(History& history, const Ledger& ledger, const std::string& condition);

std::string Difference(const Entry& entry, const Tally& found);
Step Verified(const sql::TableName& table, std::uint64_t rows);
Step Accepted(const sql::TableName& table, const std::vector<std::string>& differences);

}  // namespace coldbase::tiering
