#pragma once

#include <string_view>

#include "base/deadline.h"
#include "hbase/data.h"
#include "hbase/fault.h"
#include "hbase/region_cache.h"
#include "hbase/registry.h"
#include "hbase/transport.h"

namespace coldbase::hbase {

// Finds a key's region, in the cache or else in hbase:meta. Thread-safe.
class Locator {
 public:
  Locator(Transport& transport, Registry& registry) : transport_(transport), registry_(registry) {}

  // Makes one attempt. A fault from it is never `maybe_executed`, because the caller's own call has
  // not been sent yet.
  Attempt<RegionPtr> Locate(const TableName& table, std::string_view key, Side side,
                            Deadline deadline);

  // Evicts the cached locations that may be stale, given that a call to `region` ended in `fault`.
  void Report(const RegionPtr& region, const Fault& fault);
  void Forget(const TableName& table) { cache_.EraseTable(table); }

 private:
  struct MetaRange;

  Attempt<RegionPtr> LookUp(const Endpoint& meta, const TableName& table, std::string_view key,
                            Side side, Deadline deadline);
  Fault ExplainClosed(const Endpoint& meta, const TableName& table, Deadline deadline);
  // Returns the last row of the range, or a row without cells if the range is empty.
  Attempt<Row> LastRow(const Endpoint& meta, const MetaRange& range, Deadline deadline);

  Transport& transport_;
  Registry& registry_;
  RegionCache cache_;
};

}  // namespace coldbase::hbase
