#pragma once

#include <optional>

#include "mariadb/server.h"
#include "table/layout/row_reader.h"

namespace coldbase::mariadb {

// Whether the statement copies or redefines its tables. The server then keeps writers out.
bool Alters(const THD& thd);
// The same, or it is OPTIMIZE or REPAIR, for which the server may run an ALTER of its own.
bool Rebuilds(const THD& thd);

// `pinned` is set after START TRANSACTION WITH CONSISTENT SNAPSHOT. `has_snapshots` says whether
// the table's layout can give a snapshot.
table::ReadMode ChooseReadMode(const THD& thd, const TABLE_SHARE& share, thr_lock_type type,
                               bool pinned, bool has_snapshots);

}  // namespace coldbase::mariadb
