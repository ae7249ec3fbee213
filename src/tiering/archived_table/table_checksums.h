// Reading rows from a server to compute their checksums.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>

#include "tiering/archived_table/archived_table.h"

namespace coldbase::tiering {

// Returns the columns of `table` that a ledger entry's checksum covers, or nullopt if one of them
// is gone.
std::optional<sql::Columns> DigestColumns(const sql::Table& table, const LedgerEntry& entry);

// Reads the cold rows that meet `condition`, and returns a checksum for each batch, over the same
// columns as the batch's entry. A row that is marked for removal counts in its original batch. A
// batch that has no entry, or whose columns are gone, is checksummed over all columns. `work`
// labels the progress reports.
Result<std::map<std::int64_t, Checksum>> ChecksumBatches(ArchivedTable& archived,
                                                         std::span<const LedgerEntry> entries,
                                                         const std::string& condition,
                                                         std::string_view work);

// Adds the rows of `SELECT ... FROM source` to the checksummer. `periodically` is called every few
// thousand rows, and an error from it ends the read.
Status ChecksumRows(sql::Connection& server, const std::string& source, Checksummer& checksummer,
                    const std::function<Status()>& periodically = nullptr);

}  // namespace coldbase::tiering
