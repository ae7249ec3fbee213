#include "cells/map/map.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "base/utf8.h"
#include "cells/map/schema_inference.h"
#include "cells/tables.h"
#include "hbase/names.h"
#include "store/store.h"

namespace coldbase::cells {
namespace {

Failure Unmappable(const hbase::TableName& table, std::string_view reason,
                   ErrorCode code = ErrorCode::kRefused) {
  return Fail(code, fmt::format("cannot map {}: {}", hbase::ShowText(table.ToString()), reason));
}

Result<hbase::TableSchema> DescribeReadable(const hbase::TimedClient& cluster,
                                            const hbase::TableName& table) {
  hbase::Admin admin = cluster.client.admin();
  auto schema = admin.DescribeTable(table, cluster.NewDeadline());
  if (schema.Is(ErrorCode::kMissing)) {
    return Unmappable(table,
                      fmt::format("HBase has no such table; `coldbase namespace describe {}` lists "
                                  "those that it has",
                                  table.space),
                      ErrorCode::kMissing);
  }
  if (!schema) return schema;
  CB_TRY(CheckMappable(*schema));
  CB_ASSIGN(const bool enabled, admin.IsEnabled(table, cluster.NewDeadline()));
  if (!enabled) return Unmappable(table, "it is disabled; enable it in HBase first");
  return schema;
}

std::string DescribeSample(const hbase::TableName& table, const SampleStats& sampled) {
  return fmt::format("Sampled {} of {}, {}.", FormatCount(sampled.rows, "row"), table.ToString(),
                     sampled.whole_table ? "which is all that it has"
                                         : "and others may have other cells or types");
}

}  // namespace

Status CheckMappable(const hbase::TableSchema& schema) {
  if (schema.name.space == "hbase") {
    return Unmappable(schema.name, "the namespace hbase is HBase's own; read it in HBase's shell");
  }
  if (schema.attributes.contains(std::string(store::kOwnerAttribute))) {
    return Unmappable(schema.name, "it is part of a Coldbase store; query the store's SQL tables");
  }
  if (schema.attributes.contains(kLayoutAttribute)) {
    return Unmappable(schema.name,
                      "it belongs to an SQL table with LAYOUT=CELLS; query that table");
  }
  if (!IsPlainText(schema.name.name)) {
    return Unmappable(schema.name, "SQL cannot spell its name; clone it under another");
  }
  return {};
}

Result<Proposal> ProposeMapping(const hbase::TimedClient& cluster, const MapRequest& request) {
  // Check the name first: the master does not describe HBase's system tables, so asking for the
  // schema would report them as missing.
  CB_TRY(CheckMappable({request.table}));
  CB_ASSIGN(const hbase::TableSchema schema, DescribeReadable(cluster, request.table));
  std::vector<std::string> families;
  families.reserve(schema.families.size());
  for (const auto& [name, attributes] : schema.families) families.push_back(name);
  if (std::ranges::none_of(families, IsMappableName)) {
    return Unmappable(request.table,
                      fmt::format("a mapping can spell none of its families ({}); copy its cells "
                                  "to a family with a simpler name",
                                  Join(families, ", ", hbase::ShowText)));
  }

  SchemaInference inference(families);
  CB_ASSIGN(const SampleStats sampled,
            SampleRows(cluster, request.table, request.sample_rows,
                       [&inference](const hbase::Row& row) { inference.Observe(row); }));
  MappedTable table = inference.InferTable();
  table.name = request.name.value_or(sql::TableName{"", TruncateName(request.table.name)});
  table.source = request.table;
  table.comments.insert(table.comments.begin(), DescribeSample(request.table, sampled));
  return Proposal{std::move(table), sampled};
}

}  // namespace coldbase::cells
