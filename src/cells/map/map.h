// `coldbase map`: samples an existing HBase table and proposes a CREATE TABLE for it.
#pragma once

#include <cstddef>
#include <optional>

#include "base/result.h"
#include "cells/map/sample.h"
#include "cells/map/statement.h"
#include "hbase/timed_client.h"

namespace coldbase::cells {

struct MapRequest {
  hbase::TableName table;
  std::size_t sample_rows = 1000;
  std::optional<sql::TableName> name;  // The SQL table's name. By default, the HBase table's.
};

struct Proposal {
  MappedTable table;
  SampleStats sampled;
};

// Refuses HBase's system tables, and tables that belong to a Coldbase store or a CELLS table.
Status CheckMappable(const hbase::TableSchema& schema);

// Returns a mapping that can read every sampled row. This function only reads from HBase.
Result<Proposal> ProposeMapping(const hbase::TimedClient& cluster, const MapRequest& request);

}  // namespace coldbase::cells
