// Comparing cold rows with the ledger.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tiering/archived_table/archived_table.h"

namespace coldbase::tiering {

// An SQL condition for the ledger entries whose batches have been published.
inline constexpr const char* kPublishedBatches =
    "kind IN ('partition', 'rows') AND state <> 'open'";

struct Audit {
  std::vector<LedgerEntry> corrected;  // The entries that differ, changed to match the rows.
  std::vector<std::string> differences;
  std::vector<std::string> details;  // ExplainDifference for each batch that differs.
  std::uint64_t rows = 0;
  std::int64_t last_batch = 0;
};

// Compares the cold rows that meet `condition` with the ledger, batch by batch.
Result<Audit> AuditColdRows(ArchivedTable& archived, const Ledger& ledger,
                            const std::string& condition);

// Says in a few words how the rows that were found differ from the entry.
std::string Difference(const LedgerEntry& entry, const Checksum& found);
// Like Difference, and adds where the batch's rows are and what the comparison cannot show. The
// user reads this before accepting a difference.
std::string ExplainDifference(const sql::Table& table, const LedgerEntry& entry,
                              const Checksum& found);

// Runs CHECK TABLE, which unlike a query reads past the server's cache.
Status CheckBlocks(sql::Connection& server, const sql::TableName& table);

Step VerifiedStep(const sql::TableName& table, std::uint64_t rows);
Step AcceptedStep(const sql::TableName& table, const std::vector<std::string>& differences);

}  // namespace coldbase::tiering
