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

// What scans have spared their readers.
struct ScanSavings {
  std::atomic<std::uint64_t> blocks_skipped = 0;  // A directory counts as one.
  std::atomic<std::uint64_t> rows_filtered = 0;
  std::atomic<std::uint64_t> rows_aggregated = 0;
};

// Moves a cursor forward over the entries that its reader needs to see. It works on stretches of a
// block between which no other layer has a key. Any other entry is shown as it comes, wanted or
// not.
class Scan {
 public:
  Scan(Condition condition, std::optional<AggregateSpec> aggregate_spec,
       std::function<bool()> interrupted, ScanSavings& savings);

  // Comes before the cursor is positioned. No entry from `end` on is wanted, unless it is empty.
  // The scan must outlive the cursor's use of it, which IndexCursor::SkipBlocks ends.
  void Attach(IndexCursor& cursor, std::string end);
  // Comes after that, and moves on to the first entry to show.
  Status Start() { return FindNextMatch(); }
  Status Next();

  // Null if the cursor's entry stands only for itself.
  const PartialAggregate* partial() const {
    return aggregator_ && run_ != nullptr ? &aggregator_->partials()[shown_] : nullptr;
  }
  std::span<const ColumnTotal> column_totals() const {
    return aggregator_.value().ColumnTotalsOf(*partial());
  }

 private:
  Status FindNextMatch();
  Status Choose(std::size_t rows);
  // False if the stretch has no more to show.
  bool Show(std::size_t place);
  Status LeaveBatch();

  Condition condition_;
  std::optional<Aggregator> aggregator_;
  std::function<bool()> interrupted_;
  ScanSavings& savings_;
  std::uint32_t width_;

  IndexCursor* cursor_ = nullptr;
  std::string end_;
  std::size_t most_rows_ = 0;
  std::size_t pause_ = 0;  // Entries to show before looking for a stretch again.

  RunCursor* run_ = nullptr;  // Set within a stretch.
  std::size_t last_row_ = 0;
  std::vector<std::uint32_t> rows_;
  std::size_t shown_ = 0;
};

}  // namespace coldbase::db
