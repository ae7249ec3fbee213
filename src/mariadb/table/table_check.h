#pragma once

#include <functional>

#include "db/transaction.h"
#include "mariadb/table/table_layout.h"

namespace coldbase::mariadb {

// Reads every block of the table from the store, past the cache, and compares each index with the
// rows and their number with the journal's count. kCorrupt or kMissing says what is wrong. It uses
// the table's record[0]. `on_entry` may stop it.
Status CheckTable(db::Transaction& transaction, db::View view, TABLE& table,
                  const TableLayout& layout, const db::TableRef& ref,
                  const std::function<Status()>& on_entry);

}  // namespace coldbase::mariadb
