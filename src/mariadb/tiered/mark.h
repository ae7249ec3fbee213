// The function coldbase_tiered, which marks a table as tiered. See workarounds/tier_mark.h.
//
// In a table's definition it has the tier's id as its argument. A user calls it with none, in an
// ALTER TABLE that adds the mark, and that makes a new tier. The id is written only into the
// table's own next definition. Everywhere else the mark reads CHECK (1), so that a dump loads on
// any server, and CREATE TABLE ... LIKE makes an ordinary table.
#pragma once

#include "mariadb/engine.h"

namespace coldbase::mariadb {

// Raises an error and returns null if the function may not be used in this place.
Item* NewMark(Engine& engine, THD* thd, List<Item>* arguments);

}  // namespace coldbase::mariadb
