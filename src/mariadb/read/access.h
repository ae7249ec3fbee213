#pragma once

#include <optional>

#include "db/transaction.h"
#include "mariadb/server.h"

namespace coldbase::mariadb {

// How a statement reads a table.
struct Access {
  db::View view = db::View::kSnapshot;
  std::optional<db::LockMode> lock;  // Taken on each row, which is then read in its newest version.
  bool whole_rows = false;           // Whatever columns the server asks for: it may change the row.
  bool skip_locked = false;
  bool keeps_misses = true;  // Rows and keys that turn out not to be wanted stay locked.
};

// Whether the statement copies or redefines its tables. The server then keeps writers out.
bool Alters(const THD& thd);

// `pinned` after START TRANSACTION WITH CONSISTENT SNAPSHOT. `in_cells` for a CELLS table.
Access ChooseAccess(const THD& thd, const TABLE_SHARE& share, thr_lock_type type, bool pinned,
                    bool in_cells);

}  // namespace coldbase::mariadb
