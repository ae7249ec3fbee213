// The watermark, which decides which cold rows are visible, and the snapshot barrier.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tiering/archived_table/names.h"
#include "tiering/servers/servers.h"

namespace coldbase::tiering {

// Every cold row has a batch number, and readers see only the batches from `first_batch` through
// `last_batch`. The watermark is one row in an InnoDB table, `t_cold_gate`, on the hot server. It
// changes in the same transaction that takes rows from the hot side or gives them back. So a
// reader's InnoDB snapshot alone decides whether it finds a row hot or cold.
//
// A row that is being removed from the cold table is first marked, by changing its batch from b to
// -1 - b. Marked rows stay visible until `first_batch` becomes 0, which hides all negative batches.
struct Watermark {
  static constexpr std::int64_t kLowest = -INT64_MAX;

  std::int64_t archive_id = 0;  // The same id is in the cold table and in the ledger's entries.
  std::int64_t first_batch = kLowest;
  std::int64_t last_batch = 0;
  std::string time_column;
  // The hot table's columns when the cold table was last aligned with it, quoted and separated by
  // commas.
  std::string hot_columns;

  // Returns nullopt if the table or its row is missing.
  static Result<std::optional<Watermark>> Read(sql::Connection& hot, const ArchiveNames& names);
  static Status CreateTable(sql::Connection& hot, const ArchiveNames& names);
  Status Save(sql::Connection& hot, const ArchiveNames& names) const;

  // Returns an SQL condition for the visible rows of the cold table.
  std::string VisibleRows() const;
  // Whether a removal of cold rows has committed, and its marked rows may still have to be deleted.
  bool hides_marked_rows() const { return first_batch == 0; }

  bool operator==(const Watermark&) const = default;
};

// Waits until no statement or transaction is using the watermark, and makes every older snapshot
// fail with error 1412 when it reads the watermark. Afterwards no reader can depend on an earlier
// value of the watermark, so rows that only an earlier value made visible may be deleted.
//
// It works by rebuilding the watermark's table.
Status RunSnapshotBarrier(Servers& servers, const ArchiveNames& names);

}  // namespace coldbase::tiering
