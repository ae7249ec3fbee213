// Moving single rows to the cold table: steps A1 to A7 of protocol.h.
#pragma once

#include <cstdint>
#include <string>

#include "tiering/moves/row_filter.h"

namespace coldbase::tiering {

struct RowChoice {
  std::string condition;  // Empty for all.
  std::string partition;  // Empty for the whole table.
  // The partition's definition, for the ledger.
  std::string bound;
  std::uint64_t expected_rows = 0;  // For progress reports.
};

struct ArchiveResult {
  std::int64_t rows = 0;
  std::int64_t busy_rows = 0;  // Left hot, because the application kept changing them.
};

// Refuses a table whose rows cannot be moved one by one, for lack of a key or because of a trigger.
Status CheckArchivable(ArchivedTable& archived, const RowFilter& filter);

// Moves the chosen rows that a RowFilter lets go, in chunks. A chunk that cannot be moved within
// --lock-wait is undone and tried again with fewer rows. Call PrepareArchive first.
Result<ArchiveResult> ArchiveRows(ArchivedTable& archived, const RowChoice& choice);

}  // namespace coldbase::tiering
