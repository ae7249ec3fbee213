// What the rows that are cold already hold in a column that the hot table has gained.
//
// They must get the value that they would have got had they been hot. The column's present default
// need not be that value, so it is used only if hot rows from before the change confirm it.
// Otherwise the user is asked.
#pragma once

#include "tiering/history/history.h"

namespace coldbase::tiering {

// The columns of `source` that the cold table lacks, each with the cold rows' value as its default.
// Refuses, and names the flag or the statement that answers, if such a value is not known, or if a
// column's name may have passed to another column.
Result<sql::Columns> PlanNewColumns(History& history, const sql::Table& source);

}  // namespace coldbase::tiering
