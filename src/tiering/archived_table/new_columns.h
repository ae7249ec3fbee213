// Deciding what the existing cold rows hold in a column that was added to the hot table.
//
// They must get the value that they would have got had they been hot at the time. The column's
// default may have changed since, so it is used only if hot rows from before the change confirm it.
// Otherwise the user is asked.
#pragma once

#include "tiering/archived_table/archived_table.h"

namespace coldbase::tiering {

// Returns the columns of `source` that the cold table lacks, each with the cold rows' value as its
// default. Refuses if such a value is not known, or if a column's name may have passed to another
// column. The error names the flag or the statement that settles the question.
Result<sql::Columns> PlanNewColumns(ArchivedTable& archived, const sql::Table& source);

}  // namespace coldbase::tiering
