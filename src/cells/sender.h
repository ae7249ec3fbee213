#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/thread_pool.h"
#include "cells/design.h"

namespace coldbase::cells {

// Writes mutations to one table in batches. Full batches are sent in the background while the
// caller prepares more. The mutations between two calls of Flush may land in any order. After a
// failure, any of those mutations may have landed.
class Sender {
 public:
  // Called on any thread, once a batch has landed.
  using OnBatchWritten = std::function<Status(std::span<const hbase::Mutation>)>;
  // Enough batches in flight to keep a RegionServer busy between the syncs of its log.
  static constexpr std::size_t kMaxInFlight = 4;

  // The link must outlive the sender.
  Sender(const Link& link, hbase::TableName table, std::size_t max_in_flight = kMaxInFlight,
         OnBatchWritten on_written = nullptr)
      : link_(link),
        table_(std::move(table)),
        max_in_flight_(max_in_flight),
        on_written_(std::move(on_written)) {}

  // Copies bytes into the current batch, so that the next mutation can point to them.
  std::string_view CopyToBatch(std::string_view bytes);
  Status Add(hbase::Mutation mutation);
  // Returns once all mutations have landed.
  Status Flush();

 private:
  struct Batch {
    std::deque<std::string> pages;
    std::vector<hbase::Mutation> mutations;
    std::size_t bytes = 0;
  };

  Status Send(const Batch& batch) const;
  // Waits until at most `left` batches are in flight.
  Status AwaitSent(std::size_t left);

  const Link& link_;
  const hbase::TableName table_;
  const std::size_t max_in_flight_;
  const OnBatchWritten on_written_;
  Batch batch_;
  // Declared last, so that the tasks end before the members that they use are destroyed.
  std::deque<Task<Status>> sending_;
};

}  // namespace coldbase::cells
