#pragma once

#include <map>
#include <mutex>

#include "base/deadline.h"
#include "base/result.h"
#include "gateway/options.h"
#include "hbase/client.h"

namespace coldbase::gateway {

// Refuses changes to the tables that Coldbase has made, or to any if the gateway only reads.
// Thread-safe.
class WriteGuard {
 public:
  WriteGuard(hbase::Client& client, const Options& options) : client_(client), options_(options) {}

  Status CheckWritable() const;
  // Asks the master. A table that is not there is kMissing.
  Status CheckTable(const hbase::TableName& table);
  // As CheckTable, but a yes is good for a second. While the master is away it stays good, for as
  // long as writes keep coming.
  Status CheckRows(const hbase::TableName& table);

 private:
  Status Inspect(const hbase::TableName& table, Deadline deadline);

  hbase::Client& client_;
  const Options& options_;
  std::mutex mutex_;
  std::map<hbase::TableName, Deadline> allowed_until_;
};

}  // namespace coldbase::gateway
