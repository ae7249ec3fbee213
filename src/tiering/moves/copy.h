// Copying a table that nobody writes to, and reading the copy back.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "sql_client/inserter.h"
#include "tiering/history/tally.h"
#include "tiering/site/site.h"

namespace coldbase::tiering {

struct Copy {
  const sql::Table& source;  // On the hot server.
  const sql::Table& target;
  sql::Connection& target_server;
  std::vector<sql::Inserter::Constant> constants;
  std::string label;  // These two are for progress.
  std::uint64_t expected_rows = 0;
  // The rows through this position of the source's key are there already.
  std::optional<sql::Record> resume_after;
  // Runs between chunks. An error ends the copy.
  std::function<Status()> between;
};

// Commits in chunks, in key order if there is a key. `counter` gets all of the source's rows.
Status CopyRows(Site& site, const Copy& copy, Counter& counter);

// Reads `SELECT ... FROM source`, and fails with kCorrupt unless those are the rows counted.
Status CompareRows(Site& site, sql::Connection& server, const std::string& source,
                   const Counter& expected, const std::string& label);

}  // namespace coldbase::tiering
