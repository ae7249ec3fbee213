#pragma once

#include <string>

#include "sql_client/quote.h"
#include "tiering/site/site.h"

namespace coldbase::tiering {

// At most one of the two is set. With neither it is the whole table.
struct Selection {
  std::string partition;
  std::string condition;
};

// Brings cold rows back, and keeps them from being moved again until they are released.
Status Restore(Site& site, const sql::TableName& name, const Selection& selection);
// Ends the holds that were made with this selection, or all of the table's.
Status Release(Site& site, const sql::TableName& name, const Selection& selection);

}  // namespace coldbase::tiering
