#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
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

// What the runs of one scan share.
struct ScanSpec {
  Condition condition;
  std::optional<AggregateSpec> aggregate_spec;
  std::function<bool()> interrupted;
  ScanSavings& savings;
  std::string end;  // Entries from this key on are not wanted. Empty for no bound.
  std::span<const std::string> excluded;  // Sorted keys that are not wanted either.
};

// A forward-only cursor on one run, which works on batches of consecutive entries of a block. It
// drops a batch's tombstones, the entries that a newer layer replaces, and those that fail the
// condition. It then shows the rest, or their partial aggregates.
//
// Every older layer must be read in the same way. Otherwise dropping an entry would uncover an
// older version of it.
class RunScan final : public Cursor {
 public:
  // `newer_keys` is from IndexCursor::OpenKeysAbove. `run` skips blocks until Detach.
  RunScan(ScanSpec& spec, RunCursor& run, std::unique_ptr<IndexCursor> newer_keys);
  void Detach() { run_.SkipBlocks(nullptr, nullptr); }

  Status Seek(std::string_view key) override;
  Status SeekBefore(std::string_view key) override;
  bool MayContain(std::string_view prefix) const override { return run_.MayContain(prefix); }
  bool Valid() const override { return valid_; }
  Status Next() override;
  Status Prev() override { return SeekBefore(key()); }
  std::string_view key() override { return run_.key(); }
  // A batch with nothing to show appears as a tombstone for its last key. So the scan of this run
  // goes on only when the other layers have caught up, and a LIMIT may end it before that.
  bool deleted() const override { return shown_.empty(); }
  Status Read(std::span<const std::uint32_t> columns, std::span<format::Value> row) override {
    return run_.Read(columns, row);
  }
  Status VisitAhead(const Lookahead& ahead, const std::function<void(format::Row)>& visit) override;

  // Returns the current entry's partial aggregate, or null if the entry stands only for itself.
  const PartialAggregate* partial() const {
    return aggregated_ && aggregator_ ? &aggregator_->partials()[position_] : nullptr;
  }
  std::span<const ColumnTotal> column_totals() const {
    return aggregator_.value().ColumnTotalsOf(*partial());
  }

 private:
  // Processes the batch that starts at the run's current entry, and moves to its first result.
  Status StartBatch();
  // These two overwrite rows in `shown_`, which has every row of the batch from `first` so far.
  Status MarkReplacedRows(std::size_t first);
  void MarkExcludedRows(std::size_t first);
  Status FilterAndAggregate();

  ScanSpec& spec_;
  RunCursor& run_;
  const std::unique_ptr<IndexCursor> newer_keys_;
  std::optional<Aggregator> aggregator_;

  bool valid_ = false;
  std::size_t max_batch_rows_ = 0;
  std::size_t last_row_ = 0;          // Of the batch.
  bool last_batch_ = false;           // The row after the batch is not below the scan's end.
  std::vector<std::uint32_t> shown_;  // Rows of the block.
  bool aggregated_ = false;           // Each of those rows has a partial aggregate.
  std::size_t position_ = 0;          // In `shown_`.
};

}  // namespace coldbase::db
