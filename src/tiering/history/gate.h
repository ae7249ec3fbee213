#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tiering/history/names.h"
#include "tiering/site/site.h"

namespace coldbase::tiering {

// One InnoDB row that says which batches of the cold table count. It changes in the transaction
// that takes rows from the hot table or gives them back, so InnoDB's snapshot alone decides where a
// reader finds each row.
//
// A row on its way out of the cold table has its batch b changed to -1 - b. Such rows count until
// `first_batch` becomes 0.
struct Gate {
  static constexpr std::int64_t kLowest = -INT64_MAX;

  std::int64_t archive_id = 0;  // Ties it to the cold table and to the ledger's entries.
  std::int64_t first_batch = kLowest;
  std::int64_t last_batch = 0;
  std::string time_column;
  std::string hot_columns;  // Quoted, with commas, as the cold table was last made to agree.

  // Nullopt if the table or its row is missing.
  static Result<std::optional<Gate>> Read(sql::Connection& hot, const Names& names);
  static Status CreateTable(sql::Connection& hot, const Names& names);
  Status Save(sql::Connection& hot, const Names& names) const;

  // SQL for the rows of the cold table that count.
  std::string Admits() const;

  bool operator==(const Gate&) const = default;
};

// Waits until no statement or transaction is using the gate, and makes every older snapshot fail on
// it with error 1412. After that, nobody needs rows that the gate has stopped counting.
Status Fence(Site& site, const Names& names);

}  // namespace coldbase::tiering
