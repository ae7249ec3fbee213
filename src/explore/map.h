// `coldbase map`.
#pragma once

#include <cstddef>
#include <optional>

#include "base/result.h"
#include "explore/sample.h"
#include "explore/site.h"
#include "explore/statement.h"

namespace coldbase::explore {

struct MapRequest {
  hbase::TableName table;
  std::size_t sample_rows = 1000;
  std::optional<sql::TableName> name;  // Of the SQL table, if not the HBase table's.
};

struct Proposal {
  MappedTable table;
  Sampled sampled;
};

// Refuses HBase's own tables, and those whose cells only Coldbase may lay out.
Status CheckMappable(const hbase::TableSchema& schema);

// A mapping that reads every sampled row. Changes nothing.
Result<Proposal> ProposeMapping(const Site& site, const MapRequest& request);

}  // namespace coldbase::explore
