// Copying a table that nobody writes to, and reading the copy back.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "sql_client/inserter.h"
#include "tiering/archived_table/archived_table.h"
#include "tiering/archived_table/checksum.h"
#include "tiering/servers/servers.h"

namespace coldbase::tiering {

struct Copy {
  const sql::Table& source;  // The source is always on the hot server.
  const sql::Table& target;
  sql::Connection& target_server;
  std::vector<sql::Inserter::Constant> constants;
  std::string label;  // `label` and `expected_rows` are only for progress reports.
  std::uint64_t expected_rows = 0;
  // If set, an earlier run has copied the rows up to and including this key.
  std::optional<sql::Record> resume_after;
  // If set, this runs between chunks. An error from it ends the copy.
  std::function<Status()> between;
};

// Copies the rows in chunks, one transaction for each, in key order if the source has a key.
// `checksummer` receives every row of the source, including those that an earlier run copied.
Status CopyRows(Servers& servers, const Copy& copy, Checksummer& checksummer);

// Reads `SELECT ... FROM source`, and fails with kCorrupt unless its checksum is that of
// `expected`.
Status CompareRows(Servers& servers, sql::Connection& server, const std::string& source,
                   const Checksummer& expected, const std::string& label);

// Like CompareRows, for the cold rows of the entry's batch.
Status CompareBatch(ArchivedTable& archived, const LedgerEntry& entry, const Checksummer& expected,
                    const std::string& label);

}  // namespace coldbase::tiering
