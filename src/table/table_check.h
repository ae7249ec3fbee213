#pragma once

#include <functional>

#include "db/transaction.h"
#include "table/table_handle.h"

namespace coldbase::table {

struct CheckRequest {
  db::View view = db::View::kSnapshot;
  Byte* record = nullptr;  // Each row is read into this.
  // Computes the virtual columns of that record, since secondary indexes may hold them.
  std::function<void()> compute_virtual_columns;
  Progress progress;
};

// Reads every block of the table from the store, past the cache. It compares each index with the
// rows, and the number of rows with the journal's count. kCorrupt or kMissing says what is wrong.
Status CheckTable(const TableHandle& table, db::Transaction& transaction,
                  const CheckRequest& request);

}  // namespace coldbase::table
