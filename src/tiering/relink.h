// Saying which table a history belongs to, after RENAME TABLE.
#pragma once

#include <optional>

#include "sql_client/quote.h"
#include "tiering/site/site.h"

namespace coldbase::tiering {

// Gives the table `name` the history that is under the name `from`. If there is one under `name`
// too, the two change places. Without `from`, it confirms that `name` has the right history, or
// rightly has none.
Status Relink(Site& site, const sql::TableName& name, const std::optional<sql::TableName>& from);

}  // namespace coldbase::tiering
