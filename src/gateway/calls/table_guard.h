#pragma once

#include <map>
#include <mutex>

#include "base/deadline.h"
#include "base/result.h"
#include "gateway/options.h"
#include "hbase/client.h"

namespace coldbase::gateway {

// Keeps clients away from the tables that Coldbase has made, which SQL's privileges protect, and
// refuses all changes if the gateway only reads. Thread-safe.
//
// Only the master can say whose a table is. A table that is not there is kMissing, and one that is
// Coldbase's, or that the gateway may not ask about, is kRefused.
class TableGuard {
 public:
  TableGuard(hbase::Client& client, const Options& options) : client_(client), options_(options) {}

  Status CheckWritable() const;
  // For a change to the table as a whole. It always asks the master.
  Status CheckTable(const hbase::TableName& table);
  // For a change to its rows. The master's yes is good for a second. While the master is away it
  // stays good, for as long as calls keep coming.
  Status CheckRows(const hbase::TableName& table);
  // As CheckRows, but exposed tables pass, and while the master is away a yes is good at any age.
  Status CheckVisible(const hbase::TableName& table);

 private:
  bool IsExposed(const hbase::TableName& table) const;
  // `grace` is how long after its second a yes still counts if the master does not answer.
  Status InspectOrRecall(const hbase::TableName& table, Deadline::Clock::duration grace);
  Status Inspect(const hbase::TableName& table, Deadline deadline);

  hbase::Client& client_;
  const Options& options_;
  std::mutex mutex_;
  std::map<hbase::TableName, Deadline> allowed_until_;
};

}  // namespace coldbase::gateway
