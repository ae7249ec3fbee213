#pragma once

#include <deque>
#include <future>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "cells/design.h"

namespace coldbase::cells {

// Writes mutations to one table in batches, each while the next is made. Batches land in order, and
// the mutations within one in any order. After a failure, any of them may have landed.
class Sender {
 public:
  // Runs on any thread, once a batch has landed.
  using Receipt = std::function<Status(std::span<const hbase::Mutation>)>;
  // A few calls' worth, so that a server has several to work on.
  static constexpr std::size_t kBatchBytes = std::size_t{4} << 20;

  // The link must outlive it.
  Sender(const Link& link, hbase::TableName table, std::size_t batch_bytes = kBatchBytes,
         Receipt receipt = nullptr)
      : link_(link),
        table_(std::move(table)),
        batch_bytes_(batch_bytes),
        receipt_(std::move(receipt)) {}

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
  Status AwaitSent() { return sending_.valid() ? sending_.get() : Status(); }

  const Link& link_;
  const hbase::TableName table_;
  const std::size_t batch_bytes_;
  const Receipt receipt_;
  Batch batch_;
  std::future<Status> sending_;  // Last, so that it ends first.
};

}  // namespace coldbase::cells
