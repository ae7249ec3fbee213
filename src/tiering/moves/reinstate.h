// Putting rows that were set aside (see history/set_aside.h) back into the cold table.
#pragma once

#include <cstdint>

#include "tiering/history/history.h"

namespace coldbase::tiering {

struct Reinstated {
  std::int64_t rows = 0;       // Added to the cold table.
  std::int64_t conflicts = 0;  // Left in the source.
};

// Adds the rows of `source`, a table on the cold server, to the cold table as one new batch. A row
// whose key is hot or cold already is not added: it is deleted from `source` if all its values
// agree, and left there otherwise. Once it is empty, `source` is dropped. Without a key, every row
// is added. The history must have nothing unfinished.
Result<Reinstated> ReinstateRows(History& history, const sql::TableName& source);

// The error for rows that are left in `source`.
Failure ConflictsRemain(const sql::TableName& source, std::int64_t rows);

}  // namespace coldbase::tiering
