#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "gateway/calls/caller.h"
#include "gateway/calls/table_guard.h"
#include "gateway/thrift/gateway_types.h"
#include "hbase/client.h"

namespace coldbase::gateway {

// One of the clients' scanners. Its calls throw the call's exceptions. Thread-safe.
class OpenScan {
 public:
  // Nothing is asked of HBase yet.
  OpenScan(hbase::Client& client, TableGuard& guard, const std::string& table,
           const thrift::TScan& scan);

  // `count` rows, or fewer at the end or once they are large. After a failure, another call
  // misses none.
  std::vector<thrift::TRowResult> Next(std::size_t count, std::chrono::milliseconds timeout,
                                       const Caller& caller);

 private:
  void TakeResult();
  void SizePage(std::size_t wanted);

  TableGuard& guard_;
  const hbase::TableName table_;
  std::mutex mutex_;
  const std::unique_ptr<hbase::Scanner> scanner_;
  const std::size_t cells_per_result_;
  const bool sorted_;
  const bool filtered_;

  std::vector<hbase::Row> page_;
  std::size_t row_ = 0;   // The next of the page,
  std::size_t cell_ = 0;  // and of that row.
  std::vector<thrift::TRowResult> ready_;
  std::size_t ready_bytes_ = 0;
  std::size_t given_ = 0;
};

}  // namespace coldbase::gateway
