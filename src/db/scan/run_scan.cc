#include "db/scan/run_scan.h"

#include <algorithm>
#include <numeric>

#include "format/repeats.h"

namespace coldbase::db {
namespace {

// For fewer rows than this, filtering and aggregating cost more than they save.
constexpr std::size_t kMinFilteredRows = 4;
// Batches grow from this size, so that a query with a LIMIT does little needless work.
constexpr std::size_t kFirstBatchRows = 256;
// When two sorted lists of keys are matched, one steps this often before it searches instead.
constexpr std::size_t kStepsBeforeSearching = 8;
constexpr std::uint32_t kDropped = UINT32_MAX;  // In place of a row.

// Returns the first row in [row, end) whose key is not below `key`, or `end`.
std::size_t SkipRowsBelow(RunCursor& run, std::string_view key, std::size_t row, std::size_t end) {
  for (std::size_t steps = 0; row < end && std::is_lt(run.CompareKeyAt(row, key)); ++row) {
    if (++steps == kStepsBeforeSearching) return run.LowerBound(key, row + 1, end);
  }
  return row;
}

Status SkipKeysBelow(IndexCursor& cursor, std::string_view key) {
  for (std::size_t steps = 0; cursor.Valid() && cursor.key() < key; ++steps) {
    CB_TRY(steps == kStepsBeforeSearching ? cursor.Seek(key) : cursor.Next());
  }
  return {};
}

}  // namespace

RunScan::RunScan(ScanSpec& spec, RunCursor& run, std::unique_ptr<IndexCursor> newer_keys)
    : spec_(spec), run_(run), newer_keys_(std::move(newer_keys)) {
  if (spec.aggregate_spec) aggregator_.emplace(*spec.aggregate_spec);
  run.SkipBlocks(
      [&spec](const format::ZoneMap& zone_map) {
        return (!spec.end.empty() && zone_map.first_key >= spec.end) ||
               spec.condition.EvaluateZoneMap(zone_map) == false;
      },
      &spec.savings.blocks_skipped);
}

Status RunScan::Seek(std::string_view key) {
  valid_ = false;
  max_batch_rows_ = kFirstBatchRows;
  if (!spec_.end.empty() && run_.run().first_key >= spec_.end) return {};
  CB_TRY(run_.Seek(key));
  if (newer_keys_ && run_.Valid()) CB_TRY(newer_keys_->Seek(run_.key()));
  return StartBatch();
}

Status RunScan::SeekBefore(std::string_view /*key*/) {
  valid_ = false;
  return Fail(ErrorCode::kInternal, "a filtered scan cannot go backward");
}

Status RunScan::Next() {
  if (++position_ < shown_.size()) {
    run_.MoveTo(shown_[position_]);
    return {};
  }
  valid_ = false;
  if (last_batch_) return {};
  if (spec_.interrupted()) return InterruptedError();
  run_.MoveTo(last_row_);
  CB_TRY(run_.Next());
  return StartBatch();
}

Status RunScan::StartBatch() {
  if (!run_.Valid()) return {};
  const std::size_t first = run_.row();
  std::size_t end = std::min(first + max_batch_rows_, run_.block().rows());
  max_batch_rows_ = std::min(4 * max_batch_rows_, format::kMaxValues);
  CB_TRY(run_.DecodeKeys({first, end}));
  last_batch_ = !spec_.end.empty() && run_.KeyAt(end - 1) >= spec_.end;
  if (last_batch_) end = SkipRowsBelow(run_, spec_.end, first, end);
  if (end == first) return {};

  last_row_ = end - 1;
  shown_.resize(end - first);
  std::iota(shown_.begin(), shown_.end(), first);
  if (newer_keys_) CB_TRY(MarkReplacedRows(first));
  if (!spec_.excluded.empty()) MarkExcludedRows(first);
  if (newer_keys_ || !spec_.excluded.empty()) std::erase(shown_, kDropped);
  if (const format::DataBlock& block = run_.block(); block.has_tombstones())
    std::erase_if(shown_, [&](std::uint32_t row) { return block.deleted(row); });
  aggregated_ = false;
  if (shown_.size() >= kMinFilteredRows) CB_TRY(FilterAndAggregate());
  position_ = 0;
  run_.MoveTo(shown_.empty() ? last_row_ : shown_.front());
  valid_ = true;
  return {};
}

void RunScan::MarkExcludedRows(std::size_t first) {
  auto key = spec_.excluded.begin();
  for (std::size_t row = first; row <= last_row_;) {
    const auto below = [&](const std::string& other) {
      return std::is_gt(run_.CompareKeyAt(row, other));
    };
    if (key != spec_.excluded.end() && below(*key))
      key = std::partition_point(key, spec_.excluded.end(), below);
    if (key == spec_.excluded.end()) break;
    row = SkipRowsBelow(run_, *key, row, last_row_ + 1);
    if (row <= last_row_ && std::is_eq(run_.CompareKeyAt(row, *key)))
      shown_[row++ - first] = kDropped;
    ++key;
  }
}

Status RunScan::MarkReplacedRows(std::size_t first) {
  for (std::size_t row = first; row <= last_row_;) {
    CB_TRY(SkipKeysBelow(*newer_keys_, run_.KeyAt(row)));
    if (!newer_keys_->Valid()) break;
    row = SkipRowsBelow(run_, newer_keys_->key(), row, last_row_ + 1);
    if (row <= last_row_ && std::is_eq(run_.CompareKeyAt(row, newer_keys_->key())))
      shown_[row++ - first] = kDropped;
  }
  return {};
}

Status RunScan::FilterAndAggregate() {
  const std::size_t live = shown_.size();
  CB_TRY(spec_.condition.FilterRows(run_, shown_));
  spec_.savings.rows_filtered += live - shown_.size();
  if (!aggregator_) return {};
  spec_.savings.rows_aggregated += shown_.size();
  CB_TRY(aggregator_->AggregateRows(run_, shown_));
  shown_.clear();
  for (const PartialAggregate& partial : aggregator_->partials()) shown_.push_back(partial.row);
  aggregated_ = true;
  return {};
}

Status RunScan::VisitAhead(const Lookahead& ahead, const std::function<void(format::Row)>& visit) {
  const auto later = std::span(shown_).subspan(std::min(position_ + 1, shown_.size()));
  return run_.VisitRows(later.first(std::min(ahead.count, later.size())), ahead, visit);
}

}  // namespace coldbase::db
