#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>

#include "tiering/history/history.h"

namespace coldbase::tiering {

// The columns of `table` that a ledger entry's digest covers. Nullopt if one of them is gone.
std::optional<sql::Columns> DigestColumns(const sql::Table& table, const Entry& entry);

// Reads the cold rows that meet `condition`, and tallies each batch as its entry was. Rows on their
// way out count with the batch that they came from. A batch without an entry, or whose columns are
// gone, is tallied over all columns.
Result<std::map<std::int64_t, Tally>> Survey(History& history, std::span<const Entry> entries,
                                             const std::string& condition, std::string_view work);

// Adds what `SELECT ... FROM source` gives to the counter.
Status CountRows(sql::Connection& server, const std::string& source, Counter& counter,
                 const std::function<Status()>& now_and_then = nullptr);

}  // namespace coldbase::tiering
