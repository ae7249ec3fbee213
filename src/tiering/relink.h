// `coldbase relink`, which says which table an archive belongs to after RENAME TABLE.
#pragma once

#include <optional>

#include "sql_client/quote.h"
#include "tiering/servers/servers.h"

namespace coldbase::tiering {

// Gives the table `name` the archive that is under the name `from`. If there is an archive under
// `name` too, the two change places. Without `from`, this confirms that `name` has the right
// archive, or rightly has none. A tiered table gets the holds of that name instead.
Status Relink(Servers& servers, const sql::TableName& name,
              const std::optional<sql::TableName>& from);

}  // namespace coldbase::tiering
