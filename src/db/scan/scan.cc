#include "db/scan/scan.h"

#include <algorithm>
#include <numeric>

#include "format/repeats.h"

namespace coldbase::db {
namespace {

constexpr std::size_t kMinBatchRows = 4;
// Stretches grow from this, so that a LIMIT pays for little that it does not use.
constexpr std::size_t kFirstBatchRows = 256;
// Where layers interleave, a stretch is not worth looking for at every entry.
constexpr std::size_t kPauseEntries = 16;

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
  most_rows_ = kFirstBatchRows;
  pause_ = 0;
  cursor.SkipBlocks(
      [this](const format::ZoneMap& zone_map) {
        return (!end_.empty() && zone_map.first_key >= end_) || condition_.Judge(zone_map) == false;
      },
      &savings_.blocks_skipped);
}

Status Scan::Next() {
  if (run_ != nullptr && Show(shown_ + 1)) return {};
  CB_TRY(run_ == nullptr ? cursor_->Next() : LeaveBatch());
  if (pause_ == 0) return FindNextMatch();
  --pause_;
  return {};
}

Status Scan::FindNextMatch() {
  while (cursor_->Valid()) {
    const auto [run, rows] = cursor_->BatchAhead(end_, most_rows_);
    if (rows < kMinBatchRows || !run->HasColumns(width_)) {
      pause_ = kPauseEntries;
      return {};
    }
    run_ = run;
    most_rows_ = std::min(4 * most_rows_, format::kMaxValues);
    CB_TRY(Choose(rows));
    if (Show(0)) return {};
    if (interrupted_()) return Stopped();
    CB_TRY(LeaveBatch());
  }
  return {};
}

Status Scan::Choose(std::size_t rows) {
  last_row_ = run_->row() + rows - 1;
  rows_.resize(rows);
  std::iota(rows_.begin(), rows_.end(), run_->row());
  if (const format::DataBlock& block = run_->block(); block.has_tombstones())
    std::erase_if(rows_, [&](std::uint32_t row) { return block.deleted(row); });
  const std::size_t live = rows_.size();
  CB_TRY(condition_.Narrow(*run_, rows_));
  savings_.rows_filtered += live - rows_.size();
  if (!aggregator_) return {};
  savings_.rows_aggregated += rows_.size();
  return aggregator_->Gather(*run_, rows_);
}

bool Scan::Show(std::size_t place) {
  if (place == (aggregator_ ? aggregator_->partials().size() : rows_.size())) return false;
  shown_ = place;
  run_->MoveTo(aggregator_ ? aggregator_->partials()[place].row : rows_[place]);
  return true;
}

Status Scan::LeaveBatch() {
  std::exchange(run_, nullptr)->MoveTo(last_row_);
  return cursor_->Next();
}

}  // namespace coldbase::db
