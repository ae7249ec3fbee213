#include "db/scan/scan.h"

#include <algorithm>
#include <numeric>

#include "format/repeats.h"

namespace coldbase::db {
namespace {

constexpr std::size_t kLeastStretch = 4;
// Stretches grow from this, so that a LIMIT pays for little that it does not use.
constexpr std::size_t kFirstStretch = 256;
// Where layers interleave, a stretch is not worth looking for at every entry.
constexpr std::size_t kPauseEntries = 16;

}  // namespace

Scan::Scan(Condition condition, std::optional<Bundling> bundling, std::function<bool()> interrupted,
           ScanSavings& savings)
    : condition_(std::move(condition)),
      interrupted_(std::move(interrupted)),
      savings_(savings),
      width_(std::max(condition_.width(), bundling ? bundling->width() : 0)) {
  if (bundling) bundler_.emplace(std::move(*bundling));
}

void Scan::Attach(IndexCursor& cursor, std::string end) {
  cursor_ = &cursor;
  end_ = std::move(end);
  run_ = nullptr;
  most_rows_ = kFirstStretch;
  pause_ = 0;
  cursor.PassOver(
      [this](const format::Summary& summary) {
        return (!end_.empty() && summary.first_key >= end_) || condition_.Judge(summary) == false;
      },
      &savings_.blocks_skipped);
}

Status Scan::Next() {
  if (run_ != nullptr && Show(shown_ + 1)) return {};
  CB_TRY(run_ == nullptr ? cursor_->Next() : LeaveStretch());
  if (pause_ == 0) return Settle();
  --pause_;
  return {};
}

Status Scan::Settle() {
  while (cursor_->Valid()) {
    const auto [run, rows] = cursor_->StretchAhead(end_, most_rows_);
    if (rows < kLeastStretch || !run->HasColumns(width_)) {
      pause_ = kPauseEntries;
      return {};
    }
    run_ = run;
    most_rows_ = std::min(4 * most_rows_, format::kMaxValues);
    CB_TRY(Choose(rows));
    if (Show(0)) return {};
    if (interrupted_()) return Stopped();
    CB_TRY(LeaveStretch());
  }
  return {};
}

Status Scan::Choose(std::size_t rows) {
  last_row_ = run_->row() + rows - 1;
  rows_.resize(rows);
  std::iota(rows_.begin(), rows_.end(), run_->row());
  if (const format::DataBlock& block = run_->block(); block.has_deletions())
    std::erase_if(rows_, [&](std::uint32_t row) { return block.deleted(row); });
  const std::size_t live = rows_.size();
  CB_TRY(condition_.Narrow(*run_, rows_));
  savings_.rows_filtered += live - rows_.size();
  if (!bundler_) return {};
  savings_.rows_bundled += rows_.size();
  return bundler_->Gather(*run_, rows_);
}

bool Scan::Show(std::size_t place) {
  if (place == (bundler_ ? bundler_->bundles().size() : rows_.size())) return false;
  shown_ = place;
  run_->MoveTo(bundler_ ? bundler_->bundles()[place].row : rows_[place]);
  return true;
}

Status Scan::LeaveStretch() {
  std::exchange(run_, nullptr)->MoveTo(last_row_);
  return cursor_->Next();
}

}  // namespace coldbase::db
