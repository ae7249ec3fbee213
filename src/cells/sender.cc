#include "cells/sender.h"

#include <algorithm>

#include "base/crash_point.h"
#include "base/traffic.h"

namespace coldbase::cells {
namespace {

constexpr std::size_t kPageBytes = std::size_t{32} << 10;

// Batches are kept this small because HBase spends more time on each cell of a larger batch.
constexpr std::size_t kBatchBytes = std::size_t{512} << 10;
constexpr std::size_t kBytesPerCell = 32;

}  // namespace

std::string_view Sender::CopyToBatch(std::string_view bytes) {
  std::deque<std::string>& pages = batch_.pages;
  if (pages.empty() || pages.back().capacity() - pages.back().size() < bytes.size()) {
    pages.emplace_back().reserve(std::max(bytes.size(), kPageBytes));
  }
  const std::size_t start = pages.back().size();
  return std::string_view(pages.back().append(bytes)).substr(start);
}

Status Sender::Add(hbase::Mutation mutation) {
  batch_.bytes += kBytesPerCell + mutation.row.size();
  for (const hbase::Cell& cell : mutation.cells) {
    batch_.bytes += kBytesPerCell + mutation.row.size() + cell.qualifier.size() + cell.value.size();
  }
  batch_.mutations.push_back(std::move(mutation));
  if (batch_.bytes < kBatchBytes) return {};
  CB_TRY(AwaitSent(max_in_flight_ - 1));
  sending_.emplace_back().Start(link_.pool,
                                [this, batch = std::exchange(batch_, {})] { return Send(batch); });
  return {};
}

Status Sender::AwaitSent(std::size_t left) {
  while (sending_.size() > left) {
    Task<Status> oldest = std::move(sending_.front());
    sending_.pop_front();
    CB_TRY(oldest.Await());
  }
  return {};
}

Status Sender::Flush() {
  CB_TRY(AwaitSent(0));
  return batch_.mutations.empty() ? Status() : Send(std::exchange(batch_, {}));
}

Status Sender::Send(const Batch& batch) const {
  CrashPoint("cells-applying");
  TrafficCounters().bytes_written += batch.bytes;
  CB_TRY(link_.client.Mutate(table_, batch.mutations, link_.durability, link_.new_deadline()));
  return on_written_ ? on_written_(batch.mutations) : Status();
}

}  // namespace coldbase::cells
