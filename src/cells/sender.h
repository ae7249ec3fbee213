#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/thread_pool.h"
#include "cells/design.h"

namespace coldbase::cells {

// Writes mutations to one table in batches, in the background, while the caller makes the next
// ones. Between two calls of Flush they may land in any order. After a failure, any of them may
// have landed.
class Sender {
 public:
  // Called on any thread, once a batch has landed.
  using Receipt = std::function<Status(std::span<const hbase::Mutation>)>;
  // Enough batches in flight to keep a RegionServer busy between the syncs of its log.
  static constexpr std::size_t kBatchesAtOnce = 4;

  // The link must outlive the sender.
  Sender(const Link& link, hbase::TableName table, std::size_t at_once = kBatchesAtOnce,
         Receipt receipt = nullptr)
      : link_(link), table_(std::move(table)), at_once_(at_once), receipt_(std::move(receipt)) {}

  // Copies bytes into the current batch, so that the next mutation can point to them.
  std::string_view Keep(std::string_view bytes);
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
  const std::size_t at_once_;
  const Receipt receipt_;
  Batch batch_;
  // Declared last, so that the tasks end before the members that they use are destroyed.
  std::deque<Task<Status>> sending_;
};

}  // namespace coldbase::cells
