#pragma once

#include <compare>
#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <string_view>

#include "hbase/client.h"

namespace coldbase::gateway {

// Combines the concurrent gets of several clients into one HBase call, because a call costs HBase
// far more than reading a cached row. A get never joins a call that has already been sent, so it
// sees every earlier write. If a batch fails or is slow, each get falls back to a call of its own.
// Thread-safe.
class GetBatcher {
 public:
  // What gets must have in common to share a call.
  struct BatchKey {
    hbase::TableName table;
    hbase::Selection columns;
    hbase::Versions versions;

    std::strong_ordering operator<=>(const BatchKey&) const = default;
  };

  explicit GetBatcher(hbase::Client& client) : client_(client) {}

  Result<hbase::Row> Get(const BatchKey& batch_key, std::string_view key, Deadline deadline);

 private:
  struct Batch;

  // The state for the gets of one Kind. It exists while any of them is in progress.
  struct Queue {
    std::size_t calls = 0;  // The calls that are in flight or waiting to be sent.
    std::shared_ptr<Batch> open_batch;
  };
  using Queues = std::map<BatchKey, Queue>;

  // Waits briefly for more gets to join `batch`, and then sends it. The caller is the batch's first
  // get, whose deadline is therefore the earliest. The caller holds `lock`, which is released
  // during the wait and the call.
  void SendBatch(Queues::iterator queue, Batch& batch, Deadline deadline,
                 std::unique_lock<std::mutex>& lock);
  void EndCall(Queues::iterator queue);
  Result<hbase::Row> GetAlone(const BatchKey& batch_key, std::string_view key, Deadline deadline);

  hbase::Client& client_;
  std::mutex mutex_;
  Queues queues_;
  Deadline::Clock::time_point paused_until_;
};

}  // namespace coldbase::gateway
