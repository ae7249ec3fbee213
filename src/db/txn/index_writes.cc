#include "db/txn/index_writes.h"

#include <algorithm>

#include "format/row.h"

namespace coldbase::db {
namespace {

// Bounds both the memory of a merge and how many runs a commit publishes.
constexpr std::size_t kMergeWidth = 12;
// A transaction's first load starts to stream once it has this many times the bytes that a journal
// entry can carry.
constexpr std::size_t kCommitsBeforeStreaming = 2;
constexpr std::size_t kPrefetchDistance = 8;
// About the memory that a RunWriter holds: two blocks and two requests.
constexpr std::size_t kStreamingBytes = std::size_t{8} << 20;

}  // namespace

void IndexWrites::Add(std::string_view key, std::string_view row, int added_rows) {
  if (segments_.empty() || segments_.back().began != savepoints_.now) OpenSegment(unchecked());
  if (!buffer_) buffer_ = std::make_shared<MemTable>();
  memory_bytes_ = buffer_->AddUnshared(key, row);
  ++buffered_;
  row_bytes_ += row.size();
  segments_.back().added_rows += added_rows;
}

Result<bool> IndexWrites::Stream(std::string_view key, format::Row row, std::size_t limit_bytes) {
  if (segments_.empty()) return false;
  Segment& segment = segments_.back();
  const bool may_stream = ascending_ && segment.began == savepoints_.now && !segment.failure &&
                          limit_bytes >= 2 * kStreamingBytes;
  // Only the first segment spills early in order to stream. Later statements wait until the buffer
  // is full, or each of them would leave a small run.
  if (may_stream && buffer_ && buffer_->ascending() && segments_.size() == 1 &&
      row_bytes_ > kCommitsBeforeStreaming * settings_.inline_bytes) {
    // The row may be in other indexes already, so a failure must force the statement to roll back.
    if (const Status spilled = Spill(); !spilled) return FailSegment(segment, spilled.error());
  }
  if (!may_stream || buffer_ || !segment.writer || key <= segment.writer->last_key()) {
    CB_TRY(Flush());
    return false;
  }
  segment.streaming = true;
  memory_bytes_ = kStreamingBytes;
  ++segment.added_rows;
  const Status added = CatchExceptions([&] { return segment.writer->Add(key, row, false); });
  if (!added) return FailSegment(segment, added.error());
  return true;
}

Status IndexWrites::Flush() {
  if (segments_.empty()) return {};
  Segment& segment = segments_.back();
  if (segment.failure) return Fail(*segment.failure);
  if (!segment.streaming) return {};
  ascending_ = false;
  const Status finished = CatchExceptions([&]() -> Status {
    CB_ASSIGN(Run run, segment.writer->Finish());
    segment.runs.back().run = std::make_shared<const Run>(std::move(run));
    return {};
  });
  if (!finished) return FailSegment(segment, finished.error());
  segment.streaming = false;
  memory_bytes_ = 0;
  return {};
}

Failure IndexWrites::FailSegment(Segment& segment, const Error& error) {
  segment.writer.reset();
  segment.streaming = false;
  segment.failure = error;
  return Fail(error);
}

void IndexWrites::OpenSegment(bool unchecked) {
  // Only the last two segments are considered for joining, so that thousands of savepoints do not
  // make each write slow.
  if (segments_.size() > 1) JoinToPrevious(segments_.size() - 1);
  segments_.push_back(
      {.began = savepoints_.now, .buffer_start = buffered_, .unchecked = unchecked});
}

void IndexWrites::JoinToPrevious(std::size_t index) {
  Segment& earlier = segments_[index - 1];
  Segment& later = segments_[index];
  if (savepoints_.AnyBetween(earlier.began, later.began) || earlier.unchecked != later.unchecked)
    return;
  earlier.runs.insert(earlier.runs.end(), later.runs.begin(), later.runs.end());
  earlier.added_rows += later.added_rows;
  if (!later.runs.empty()) earlier.writer = std::move(later.writer);
  if (later.repeated_key) earlier.repeated_key = std::move(later.repeated_key);
  segments_.erase(segments_.begin() + static_cast<std::ptrdiff_t>(index));
}

void IndexWrites::RollBackTo(std::uint64_t savepoint) {
  std::size_t keep = buffered_;
  while (!segments_.empty() && segments_.back().began >= savepoint) {
    keep = segments_.back().buffer_start;
    segments_.pop_back();
  }
  if (keep == 0) {
    ClearBuffer();
  } else {
    buffer_->Undo(keep);
  }
}

void IndexWrites::ClearBuffer() {
  buffer_.reset();
  buffered_ = memory_bytes_ = row_bytes_ = 0;
  for (Segment& segment : segments_) segment.buffer_start = 0;
}

Status IndexWrites::Spill(RunBatch* batch) {
  CB_TRY(Flush());
  if (!buffer_) return {};
  ascending_ = buffer_->ascending();
  for (std::size_t i = segments_.size(); i > 1; --i) JoinToPrevious(i - 1);
  // The segments adopt their new runs only after all are written, so that a failure leaves the
  // buffer and the old runs as they were.
  std::vector<std::optional<Run>> written;
  for (std::size_t i = 0; i < segments_.size(); ++i) {
    auto run = WriteSegment(
        segments_[i], i + 1 < segments_.size() ? segments_[i + 1].buffer_start : buffered_, batch);
    if (!run) {
      for (Segment& segment : segments_) segment.writer.reset();
      return Fail(run.error());
    }
    written.push_back(std::move(*run));
  }
  for (std::size_t i = 0; i < segments_.size(); ++i) {
    std::optional<Run>& run = written[i];
    std::vector<SpilledRun>& runs = segments_[i].runs;
    if (!run) continue;
    if (runs.empty() || runs.back().run->id != run->id) runs.emplace_back();
    runs.back().run = std::make_shared<const Run>(std::move(*run));
    if (i + 1 < segments_.size()) segments_[i].writer.reset();
  }
  ClearBuffer();
  if (batch != nullptr) return {};
  for (Segment& segment : segments_) CB_TRY(MergeSmallRuns(segment));
  return {};
}

Result<std::optional<Run>> IndexWrites::WriteSegment(Segment& segment, std::size_t buffer_end,
                                                     RunBatch* batch) {
  const auto entries = buffer_->Sorted(segment.buffer_start, buffer_end);
  if (entries.empty()) return std::nullopt;
  if (!segment.writer || entries.front()->key() <= segment.writer->last_key()) {
    CB_ASSIGN(segment.writer, runs_.NewRun(*schema_, batch));
  }
  std::vector<format::Value> row(schema_->columns.size());
  std::string_view previous;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    // In key order the entries are scattered over memory, so prefetch them.
    __builtin_prefetch(entries[std::min(i + 2 * kPrefetchDistance, entries.size() - 1)]);
    __builtin_prefetch(entries[std::min(i + kPrefetchDistance, entries.size() - 1)]->bytes);
    const MemTable::Entry* entry = entries[i];
    if (entry->key() == previous) {
      if (segment.unchecked) segment.repeated_key = previous;
      continue;
    }
    previous = entry->key();
    CB_TRY(format::ReadRow(entry->row(), *schema_, row));
    CB_TRY(segment.writer->Add(entry->key(), row, format::IsTombstone(entry->row())));
  }
  CB_ASSIGN(Run run, segment.writer->Finish(batch == nullptr ? nullptr : &batch->blocks));
  return run;
}

// Merges the newest kMergeWidth runs whenever they have been through equally many merges, so an
// entry is rewritten a logarithmic number of times.
Status IndexWrites::MergeSmallRuns(Segment& segment) {
  std::vector<SpilledRun>& runs = segment.runs;
  while (runs.size() >= kMergeWidth) {
    const auto first = runs.end() - kMergeWidth;
    if (first->merges > runs.back().merges) break;
    Layers layers;
    for (auto spilled = first; spilled != runs.end(); ++spilled) {
      layers.push_back({.run = spilled->run});
    }
    const auto note_repeats = [&](IndexCursor& cursor) -> Status {
      if (segment.unchecked && cursor.HasOlderVersion()) segment.repeated_key = cursor.key();
      return {};
    };
    CB_ASSIGN(auto merged, runs_.Merge(schema_, layers, Tombstones::kShow, note_repeats));
    if (!merged) return Fail(ErrorCode::kInternal, "runs merged to nothing");
    *first = {std::make_shared<const Run>(std::move(*merged)), runs.back().merges + 1};
    runs.erase(first + 1, runs.end());
    segment.writer.reset();
  }
  return {};
}

bool IndexWrites::has_runs() const {
  return std::ranges::any_of(segments_, [](const Segment& part) { return !part.runs.empty(); });
}

std::int64_t IndexWrites::added_rows() const {
  std::int64_t rows = 0;
  for (const Segment& segment : segments_) rows += segment.added_rows;
  return rows;
}

bool IndexWrites::MayContain(std::string_view prefix) const {
  for (const Segment& segment : segments_) {
    if (segment.failure) return true;
    if (segment.streaming &&
        RangeMayContain(segment.writer->first_key(), segment.writer->last_key(), prefix))
      return true;
    for (const SpilledRun& spilled : segment.runs) {
      if (RangeMayContain(spilled.run->first_key, spilled.run->last_key, prefix)) return true;
    }
  }
  return buffer_ && buffer_->MayContain(prefix);
}

void IndexWrites::AppendLayers(Layers& layers) const {
  for (const Segment& segment : segments_) {
    for (const SpilledRun& spilled : segment.runs) layers.push_back({.run = spilled.run});
  }
  if (buffer_) {
    layers.push_back(
        {.memtable = buffer_, .memtable_entries = buffered_, .memory_bytes = memory_bytes_});
  }
}

IndexChanges IndexWrites::Changes() const {
  IndexChanges changes;
  for (const Segment& segment : segments_) {
    for (const SpilledRun& spilled : segment.runs) changes.runs.push_back(*spilled.run);
  }
  if (buffer_) buffer_->AppendNewestRows(changes.rows, buffered_);
  return changes;
}

void IndexWrites::BeginUnchecked() { OpenSegment(true); }

IndexWrites::Unchecked IndexWrites::SplitUnchecked() const {
  Unchecked split;
  for (const Segment& segment : segments_) {
    for (const SpilledRun& spilled : segment.runs) {
      (segment.unchecked ? split.inserted : split.earlier).push_back({.run = spilled.run});
    }
    if (segment.repeated_key) split.repeated_key = segment.repeated_key;
  }
  return split;
}

void IndexWrites::EndUnchecked() {
  for (Segment& segment : segments_) segment.unchecked = false;
}

}  // namespace coldbase::db
