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

// A scanner that a client has opened. Errors are thrown as Thrift exceptions. Thread-safe.
class OpenScan {
 public:
  // The constructor does not contact HBase.
  OpenScan(hbase::Client& client, TableGuard& guard, const std::string& table,
           const thrift::TScan& scan);

  // Returns `count` rows, or fewer at the end of the scan or if the reply grows too large. After a
  // failure, the next call resumes without missing a row.
  std::vector<thrift::TRowResult> Next(std::size_t count, std::chrono::milliseconds timeout,
                                       const Caller& caller);

 private:
  void ConvertNextResult();
  void AdjustPageSize(std::size_t wanted);

  TableGuard& guard_;
  const hbase::TableName table_;
  std::mutex mutex_;
  const std::unique_ptr<hbase::Scanner> scanner_;
  const std::size_t cells_per_result_;
  const bool sorted_;
  const bool filtered_;

  std::vector<hbase::Row> page_;
  std::size_t row_ = 0;   // The next row of `page_`.
  std::size_t cell_ = 0;  // The next cell of that row.
  std::vector<thrift::TRowResult> ready_;
  std::size_t ready_bytes_ = 0;
  std::size_t rows_returned_ = 0;
};

}  // namespace coldbase::gateway
