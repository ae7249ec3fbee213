#include "mariadb/handler/range_batch.h"

#include <algorithm>
#include <numeric>

#include "base/guard.h"

namespace coldbase::mariadb {
namespace {

constexpr std::size_t kBatchBytes = 4 << 20;
// A prefetch covers as many ranges as have been read so far, so that a LIMIT fetches little.
constexpr std::size_t kMinPrefetchedRanges = 16;

}  // namespace

RangeBatch::RangeBatch(const RANGE_SEQ_IF& source, void* source_argument, uint ranges, uint mode,
                       Index index)
    : source_(source),
      source_state_(source.init(source_argument, ranges, mode)),
      keeps_order_((mode & HA_MRR_SORTED) != 0),
      index_(std::move(index)) {}

RANGE_SEQ_IF* RangeBatch::Sequence() {
  static RANGE_SEQ_IF sequence{
      .init = [](void* batch, uint /*ranges*/, uint /*mode*/) -> range_seq_t { return batch; },
      .next =
          [](range_seq_t state, KEY_MULTI_RANGE* range) {
            RangeBatch& batch = *static_cast<RangeBatch*>(state);
            const Result<bool> found = CatchExceptions([&] { return batch.Next(*range); });
            if (!found) batch.status_ = Fail(found.error());
            return !found.value_or(false);
          }};
  return &sequence;
}

Result<bool> RangeBatch::Next(KEY_MULTI_RANGE& range) {
  if (next_ == ranges_.size()) Refill();
  if (ranges_.empty()) return false;
  if (next_ == prefetched_end_) {
    const auto rest = std::span(starts_).subspan(next_);
    const std::size_t wanted = std::min(rest.size(), std::max(served_, kMinPrefetchedRanges));
    CB_ASSIGN(const std::size_t covered, index_.prefetch(rest.first(wanted)));
    prefetched_end_ += covered;
  }
  ++served_;
  range = ranges_[next_++];
  return true;
}

void RangeBatch::Refill() {
  ranges_.clear();
  starts_.clear();
  next_ = prefetched_end_ = 0;
  for (std::size_t bytes = 0; bytes < kBatchBytes && !source_ended_;) {
    KEY_MULTI_RANGE range{};
    source_ended_ = source_.next(source_state_, &range);
    if (source_ended_) break;
    // The server keeps pointing to the last range, so its keys last until there is another.
    if (ranges_.empty()) key_memory_.release();
    CopyKey(range.start_key);
    CopyKey(range.end_key);
    ranges_.push_back(range);
    starts_.push_back(index_.start_of(range));
    bytes += sizeof range + range.start_key.length + range.end_key.length + starts_.back().size();
  }
  if (!keeps_order_) SortByKey();
}

// The source may reuse its memory for the next range.
void RangeBatch::CopyKey(key_range& bound) {
  if (bound.keypart_map == 0) return;
  auto* const copy = static_cast<uchar*>(key_memory_.allocate(bound.length + 1, 1));
  std::copy_n(bound.key, bound.length, copy);
  bound.key = copy;
}

void RangeBatch::SortByKey() {
  std::vector<std::size_t> order(ranges_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {},
                           [&](std::size_t i) -> std::string_view { return starts_[i]; });
  std::vector<KEY_MULTI_RANGE> ranges;
  std::vector<std::string> starts;
  for (const std::size_t i : order) {
    ranges.push_back(ranges_[i]);
    starts.push_back(std::move(starts_[i]));
  }
  ranges_ = std::move(ranges);
  starts_ = std::move(starts);
}

}  // namespace coldbase::mariadb
