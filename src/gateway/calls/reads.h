#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "gateway/calls/get_batcher.h"
#include "gateway/calls/table_guard.h"
#include "gateway/options.h"
#include "gateway/thrift/gateway_types.h"
#include "hbase/client.h"

namespace coldbase::gateway {

// The calls that read rows by key. Errors are thrown as Thrift exceptions. Thread-safe.
class Reads {
 public:
  Reads(hbase::Client& client, const Options& options, TableGuard& guard, GetBatcher& gets)
      : client_(client), options_(options), guard_(guard), gets_(gets) {}

  std::vector<thrift::TCell> Cells(const std::string& table, const std::string& row,
                                   const std::string& column, std::int64_t before,
                                   std::int32_t versions);
  // Rows that do not exist are omitted.
  std::vector<thrift::TRowResult> Rows(const std::string& table, std::span<const std::string> rows,
                                       std::span<const std::string> columns, std::int64_t before);

 private:
  hbase::Client& client_;
  const Options& options_;
  TableGuard& guard_;
  GetBatcher& gets_;
};

}  // namespace coldbase::gateway
