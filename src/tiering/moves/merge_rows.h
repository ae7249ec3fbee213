// Merging the rows of a side table (see archived_table/set_aside.h) back into the cold table.
// `coldbase reinstate` and `coldbase takeover` do this.
#pragma once

#include <cstdint>

#include "tiering/archived_table/archived_table.h"

namespace coldbase::tiering {

struct MergeResult {
  std::int64_t rows = 0;       // Added to the cold table.
  std::int64_t conflicts = 0;  // Left in the source.
};

// Adds the rows of `source`, a side table on the cold server, to the cold table as one new batch. A
// row whose key is already hot or cold is not added. Such a row is deleted from `source` if all its
// values agree, and is otherwise left there as a conflict. If there is no conflict, `source` is
// dropped. If the hot table has no key, every row is added. No move may be unfinished.
Result<MergeResult> MergeIntoColdTable(ArchivedTable& archived, const sql::TableName& source);

// Returns the error for conflicting rows that are left in `source`.
Failure ConflictsRemain(const sql::TableName& source, std::int64_t rows);

}  // namespace coldbase::tiering
