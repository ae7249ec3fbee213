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

  // One attempt. Its faults are never `maybe_executed`, since the caller's own call has not left.
  Attempt<RegionPtr> Locate(const TableName& table, std::string_view key, Side side,
                            Deadline deadline);

  // Forgets whatever `fault`, met in a call to `region`, has put in doubt.
  void Report(const RegionPtr& region, const Fault& fault);
  void Forget(const TableName& table) { cache_.EraseTable(table); }

 private:
  struct MetaRange;

  Attempt<RegionPtr> LookUp(const Endpoint& meta, const TableName& table, std::string_view key,
                            Side side, Deadline deadline);
  Fault ExplainClosed(const Endpoint& meta, const TableName& table, Deadline deadline);
  // The range's greatest row; without cells if there is none.
  Attempt<Row> LastRow(const Endpoint& meta, const MetaRange& range, Deadline deadline);

  Transport& transport_;
  Registry& registry_;
  RegionCache cache_;
};

}  // namespace coldbase::hbase
