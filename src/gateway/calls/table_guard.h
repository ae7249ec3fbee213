#pragma once

#include <cstdint>
#include <map>
#include <mutex>

#include "base/deadline.h"
#include "base/result.h"
#include "gateway/options.h"
#include "hbase/client.h"

namespace coldbase::gateway {

// Denies clients access to the tables that Coldbase created, since SQL privileges protect those.
// Also refuses every change if the gateway is read-only. Thread-safe.
//
// Only the master can tell who created a table. A check fails with kMissing if the table does not
// exist. It fails with kRefused if Coldbase created the table, or if the gateway may not describe
// it.
class TableGuard {
 public:
  TableGuard(hbase::Client& client, const Options& options) : client_(client), options_(options) {}

  Status CheckWritable() const;
  // Checks a change to the table as a whole. This always asks the master.
  Status CheckSchemaChange(const hbase::TableName& table);
  // Checks a change to the table's rows. An approval is cached for a second. While the master is
  // unavailable, the approval is extended for as long as calls keep coming.
  Status CheckRowChange(const hbase::TableName& table);
  // Checks a read. This is like CheckRowChange, but exposed tables always pass, and while the
  // master is unavailable a cached approval of any age is accepted.
  Status CheckRead(const hbase::TableName& table);

 private:
  enum class Use : std::uint8_t { kRead, kWrite };

  struct Approval {
    Deadline expiry;
    // False if a read has revived the approval without the master, when it was too old for a write.
    bool covers_writes;
  };

  bool IsExposed(const hbase::TableName& table) const;
  Status CheckOwnerCached(const hbase::TableName& table, Use use);
  Status CheckOwner(const hbase::TableName& table, Deadline deadline);

  hbase::Client& client_;
  const Options& options_;
  std::mutex mutex_;
  std::map<hbase::TableName, Approval> approvals_;
};

}  // namespace coldbase::gateway
