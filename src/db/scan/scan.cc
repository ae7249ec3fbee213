#include "db/scan/scan.h"

#include <algorithm>
#include <numeric>

#include "format/repeats.h"

namespace coldbase::db {
namespace {

constexpr std::size_t kMinBatchRows = 4;
// Batches grow from this size, so that a query with a LIMIT does little needless work.
constexpr std::size_t kFirstBatchRows = 256;
// Where layers interleave, batches are too short to use. After finding such a batch, the scan shows
// this many entries before it looks again.
constexpr std::size_t kUnbatchedEntries = 16;

}  // namespace

Scan::Scan(Condition condition, std::optional<AggregateSpec> aggregate_spec,
           std::function<bool()> interrupted, ScanSavings& savings)
    : condition_(std::move(condition)),
      interrupted_(std::move(interrupted)),
      savings_(savings),
      width_(std::max(condition_.width(), aggregate_spec ? aggregate_spec->width() : 0)) {
  if (aggregate_spec) aggregator_.emplace(std::move(*aggregate_spec));
}

void Scan::Attach(IndexCursor& cursor, std::string end) {
  cursor_ = &cursor;
  end_ = std::move(end);
  run_ = nullptr;
  max_batch_rows_ = kFirstBatchRows;
  unbatched_entries_ = 0;
  cursor.SkipBlocks(
      [this](const format::ZoneMap& zone_map) {
        return (!end_.empty() && zone_map.first_key >= end_) ||
               condition_.EvaluateZoneMap(zone_map) == false;
      },
      &savings_.blocks_skipped);
}

Status Scan::Next() {
  if (run_ != nullptr && MoveToResult(position_ + 1)) return {};
  CB_TRY(run_ == nullptr ? cursor_->Next() : LeaveBatch());
  if (unbatched_entries_ == 0) return FindNextMatch();
  --unbatched_entries_;
  return {};
}

Status Scan::FindNextMatch() {
  while (cursor_->Valid()) {
    const auto [run, rows] = cursor_->BatchAhead(end_, max_batch_rows_);
    if (rows < kMinBatchRows || !run->HasColumns(width_)) {
      unbatched_entries_ = kUnbatchedEntries;
      return {};
    }
    run_ = run;
    max_batch_rows_ = std::min(4 * max_batch_rows_, format::kMaxValues);
    CB_TRY(ProcessBatch(rows));
    if (MoveToResult(0)) return {};
    if (interrupted_()) return InterruptedError();
    CB_TRY(LeaveBatch());
  }
  return {};
}

Status Scan::ProcessBatch(std::size_t rows) {
  last_row_ = run_->row() + rows - 1;
  rows_.resize(rows);
  std::iota(rows_.begin(), rows_.end(), run_->row());
  if (const format::DataBlock& block = run_->block(); block.has_tombstones())
    std::erase_if(rows_, [&](std::uint32_t row) { return block.deleted(row); });
  const std::size_t live = rows_.size();
  CB_TRY(condition_.FilterRows(*run_, rows_));
  savings_.rows_filtered += live - rows_.size();
  if (!aggregator_) return {};
  savings_.rows_aggregated += rows_.size();
  return aggregator_->AggregateRows(*run_, rows_);
}

bool Scan::MoveToResult(std::size_t position) {
  if (position == (aggregator_ ? aggregator_->partials().size() : rows_.size())) return false;
  position_ = position;
  run_->MoveTo(aggregator_ ? aggregator_->partials()[position].row : rows_[position]);
  return true;
}

Status Scan::LeaveBatch() {
  std::exchange(run_, nullptr)->MoveTo(last_row_);
  return cursor_->Next();
}

}  // namespace coldbase::db
