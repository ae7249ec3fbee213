#pragma once

#include <cstdint>
#include <string>

#include "tiering/moves/row_filter.h"

namespace coldbase::tiering {

struct RowChoice {
  std::string condition;  // Empty for all.
  std::string partition;  // Empty for all. Else `bound` is its definition, for the ledger.
  std::string bound;
  std::uint64_t expected_rows = 0;  // For progress.
};

struct Archived {
  std::int64_t rows = 0;
  std::int64_t busy_rows = 0;  // Left hot, because the application kept changing them.
};

Status CheckArchivable(History& history, const RowFilter& filter);

// Moves the rows that a RowFilter lets go, in chunks. Each is locked, copied, compared and deleted
// within the lock cap, or else given up. The history must be established, with nothing unfinished.
Result<Archived> ArchiveRows(History& history, const RowChoice& choice);

}  // namespace coldbase::tiering
