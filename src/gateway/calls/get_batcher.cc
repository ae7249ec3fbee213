#include "gateway/calls/get_batcher.h"

#include <chrono>
#include <condition_variable>
#include <future>
#include <utility>
#include <vector>

#include "base/guard.h"

namespace coldbase::gateway {
namespace {

constexpr std::size_t kMaxBatchRows = 32;
// How long a batch waits for the previous call to end, collecting gets meanwhile.
constexpr std::chrono::milliseconds kMaxBatchDelay(2);
constexpr std::chrono::milliseconds kBatchTimeout(250);
// A server reads the rows of one call sequentially. If a row takes longer than this, rows are
// coming from disk, and separate calls are faster.
constexpr std::chrono::milliseconds kSlowRow(2);
// After a batch that failed or was slow, batching pauses for this multiple of the batch's duration.
constexpr int kPauseFactor = 10;
constexpr std::chrono::milliseconds kMinPause(20);

}  // namespace

struct GetBatcher::Batch {
  std::vector<std::string_view> keys;
  std::condition_variable may_send;
  std::vector<hbase::Row> rows;  // Empty if the call has failed.
  std::promise<void> done_promise;
  std::shared_future<void> done = done_promise.get_future().share();
};

Result<hbase::Row> GetBatcher::Get(const BatchKey& batch_key, std::string_view key,
                                   Deadline deadline) {
  std::unique_lock lock(mutex_);
  if (Deadline::Clock::now() < paused_until_) {
    lock.unlock();
    return GetAlone(batch_key, key, deadline);
  }
  const auto queue = queues_.try_emplace(batch_key).first;
  if (queue->second.calls == 0) {
    ++queue->second.calls;
    lock.unlock();
    Result<hbase::Row> row = CatchExceptions([&] { return GetAlone(batch_key, key, deadline); });
    lock.lock();
    EndCall(queue);
    return row;
  }

  const auto batch =
      queue->second.open_batch ? queue->second.open_batch : std::make_shared<Batch>();
  const std::size_t index = batch->keys.size();
  batch->keys.push_back(key);
  queue->second.open_batch = batch->keys.size() < kMaxBatchRows ? batch : nullptr;
  if (index == 0) {
    SendBatch(queue, *batch, deadline, lock);
    lock.unlock();
    batch->done_promise.set_value();
  } else {
    lock.unlock();
    batch->done.wait();
  }
  if (batch->rows.empty()) return GetAlone(batch_key, key, deadline);
  return std::move(batch->rows[index]);
}

void GetBatcher::SendBatch(Queues::iterator queue, Batch& batch, Deadline deadline,
                           std::unique_lock<std::mutex>& lock) {
  ++queue->second.calls;
  batch.may_send.wait_for(lock, kMaxBatchDelay, [&] { return queue->second.calls == 1; });
  if (queue->second.open_batch.get() == &batch) queue->second.open_batch = nullptr;
  lock.unlock();

  const BatchKey& batch_key = queue->first;
  const auto start = Deadline::Clock::now();
  auto rows = CatchExceptions([&] {
    return client_.Get(batch_key.table, batch.keys, batch_key.columns,
                       deadline.AtMost(kBatchTimeout), batch_key.versions);
  });
  const auto end = Deadline::Clock::now();
  if (rows) batch.rows = std::move(*rows);

  lock.lock();
  if (!rows || (batch.keys.size() > 1 && end - start > kSlowRow * batch.keys.size()))
    paused_until_ = end + kMinPause + (end - start) * kPauseFactor;
  EndCall(queue);
}

void GetBatcher::EndCall(Queues::iterator queue) {
  if (--queue->second.calls == 0) {
    queues_.erase(queue);
  } else if (queue->second.open_batch) {
    queue->second.open_batch->may_send.notify_one();
  }
}

Result<hbase::Row> GetBatcher::GetAlone(const BatchKey& batch_key, std::string_view key,
                                        Deadline deadline) {
  CB_ASSIGN(std::vector<hbase::Row> rows, client_.Get(batch_key.table, {&key, 1}, batch_key.columns,
                                                      deadline, batch_key.versions));
  return std::move(rows.front());
}

}  // namespace coldbase::gateway
