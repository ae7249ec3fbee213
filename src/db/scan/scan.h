#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "db/index/index_cursor.h"
#include "db/scan/aggregator.h"
#include "db/scan/condition.h"

namespace coldbase::db {

// Counts the work that filters and partial aggregates have saved.
struct ScanSavings {
  // A skipped directory block counts as one block, however many blocks lie under it.
  std::atomic<std::uint64_t> blocks_skipped = 0;
  std::atomic<std::uint64_t> rows_filtered = 0;
  std::atomic<std::uint64_t> rows_aggregated = 0;
};

// Moves a cursor forward, skipping the entries that fail a condition and optionally aggregating the
// rest. It works on batches. A batch is a sequence of entries in one block with no other layer's
// key among them. Entries outside batches are shown unfiltered, so the reader must still check
// every row.
class Scan {
 public:
  Scan(Condition condition, std::optional<AggregateSpec> aggregate_spec,
       std::function<bool()> interrupted, ScanSavings& savings);

  // Call this before positioning the cursor. Entries from `end` on are not wanted, and an empty
  // `end` is no bound. The cursor refers to the scan until IndexCursor::SkipBlocks is called again.
  void Attach(IndexCursor& cursor, std::string end);
  // Call this after positioning the cursor. It moves on to the first entry to show.
  Status Start() { return FindNextMatch(); }
  Status Next();

  // Returns the current entry's partial aggregate, or null if the entry stands only for itself.
  const PartialAggregate* partial() const {
    return aggregator_ && run_ != nullptr ? &aggregator_->partials()[position_] : nullptr;
  }
  std::span<const ColumnTotal> column_totals() const {
    return aggregator_.value().ColumnTotalsOf(*partial());
  }

 private:
  Status FindNextMatch();
  Status ProcessBatch(std::size_t rows);
  // Moves to the batch's result at this position. Returns false if there is none.
  bool MoveToResult(std::size_t position);
  Status LeaveBatch();

  Condition condition_;
  std::optional<Aggregator> aggregator_;
  std::function<bool()> interrupted_;
  ScanSavings& savings_;
  std::uint32_t width_;  // One more than the highest column that the scan reads.

  IndexCursor* cursor_ = nullptr;
  std::string end_;
  std::size_t max_batch_rows_ = 0;
  std::size_t unbatched_entries_ = 0;  // Entries to show before looking for a batch again.

  RunCursor* run_ = nullptr;  // Null outside a batch.
  std::size_t last_row_ = 0;
  std::vector<std::uint32_t> rows_;
  std::size_t position_ = 0;
};

}  // namespace coldbase::db
