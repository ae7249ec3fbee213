// Multi-range reads: a long IN list, or a join that uses batched key access.
#pragma once

#include <cstddef>
#include <functional>
#include <memory_resource>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "mariadb/server.h"

namespace coldbase::mariadb {

// Stands between the server's sequence of ranges and the handler that reads them one by one. It
// takes many ranges at once, so that their blocks can be fetched together.
class RangeBatch {
 public:
  struct Index {
    // Returns the stored key at which a range starts.
    std::function<std::string(const KEY_MULTI_RANGE&)> start_of;
    // See RowReader::Prefetch.
    std::function<Result<std::size_t>(std::span<const std::string>)> prefetch;
  };

  // Unless `mode` has HA_MRR_SORTED, each batch is read in key order, which visits a block once.
  RangeBatch(const RANGE_SEQ_IF& source, void* source_argument, uint ranges, uint mode,
             Index index);

  // The sequence to read in place of the source. Its argument is this object.
  static RANGE_SEQ_IF* Sequence();
  // The sequence cannot report an error, so it ends, and leaves the error here.
  const Status& status() const { return status_; }

 private:
  // Returns false after the last range.
  Result<bool> Next(KEY_MULTI_RANGE& range);
  void Refill();
  void SortByKey();
  void CopyKey(key_range& bound);

  const RANGE_SEQ_IF source_;
  const range_seq_t source_state_;
  const bool keeps_order_;
  const Index index_;
  bool source_ended_ = false;
  Status status_;

  std::pmr::monotonic_buffer_resource key_memory_;
  std::vector<KEY_MULTI_RANGE> ranges_;
  std::vector<std::string> starts_;
  std::size_t next_ = 0;
  std::size_t prefetched_end_ = 0;
  std::size_t served_ = 0;  // Of all batches.
};

}  // namespace coldbase::mariadb
