#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/thread_pool.h"
#include "cells/design.h"

namespace coldbase::cells {

// Writes mutations to one table in batches, while the next are made. Until a Flush they land in any
// order, and after a failure any of them may have landed.
class Sender {
 public:
  // Runs on any thread, once a batch has landed.
  using Receipt = std::function<Status(std::span<const hbase::Mutation>)>;
  // Enough to keep a server busy between the syncs of its log.
  static constexpr std::size_t kBatchesAtOnce = 4;

  // The link must outlive it.
  Sender(const Link& link, hbase::TableName table, std::size_t at_once = kBatchesAtOnce,
         Receipt receipt = nullptr)
      : link_(link), table_(std::move(table)), at_once_(at_once), receipt_(std::move(receipt)) {}

  // A copy for the next mutation to point to.
  std::string_view Keep(std::string_view bytes);
  Status Add(hbase::Mutation mutation);
  // Returns once all have landed.
  Status Flush();

 private:
  struct Batch {
    std::deque<std::string> pages;
    std::vector<hbase::Mutation> mutations;
    std::size_t bytes = 0;
  };

  Status Send(const Batch& batch) const;
  // Until no more than this many are under way.
  Status AwaitSent(std::size_t left);

  const Link& link_;
  const hbase::TableName table_;
  const std::size_t at_once_;
  const Receipt receipt_;
  Batch batch_;
  std::deque<Task<Status>> sending_;  // Last, so that they end first.
};

}  // namespace coldbase::cells
