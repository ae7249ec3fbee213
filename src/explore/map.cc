#include "explore/map.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "cells/tables.h"
#include "explore/characters.h"
#include "explore/survey.h"
#include "store/store.h"

namespace coldbase::explore {
namespace {

Failure Unmappable(const hbase::TableName& table, std::string_view reason,
                   ErrorCode code = ErrorCode::kRefused) {
  return Fail(code, fmt::format("cannot map {}: {}", Shown(table.ToString()), reason));
}

Result<hbase::TableSchema> DescribeReadable(const Site& site, const hbase::TableName& table) {
  hbase::Admin admin = site.client.admin();
  auto schema = admin.DescribeTable(table, site.Soon());
  if (schema.Is(ErrorCode::kMissing)) {
    return Unmappable(table,
                      fmt::format("HBase has no such table; `coldbase namespace describe {}` lists "
                                  "those that it has",
                                  table.space),
                      ErrorCode::kMissing);
  }
  if (!schema) return schema;
  CB_TRY(CheckMappable(*schema));
  CB_ASSIGN(const bool enabled, admin.IsEnabled(table, site.Soon()));
  if (!enabled) return Unmappable(table, "it is disabled; enable it in HBase first");
  return schema;
}

std::string Basis(const hbase::TableName& table, const Sampled& sampled) {
  return fmt::format("Sampled {} of {}, {}.", Counted(sampled.rows, "row"), table.ToString(),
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
  if (schema.attributes.contains(cells::kLayoutMark)) {
    return Unmappable(schema.name,
                      "it belongs to an SQL table with LAYOUT=CELLS; query that table");
  }
  if (!IsPlain(schema.name.name)) {
    return Unmappable(schema.name, "SQL cannot spell its name; clone it under another");
  }
  return {};
}

Result<Proposal> ProposeMapping(const Site& site, const MapRequest& request) {
  // The master describes none of its own tables, so they would seem to be missing.
  CB_TRY(CheckMappable({request.table}));
  CB_ASSIGN(const hbase::TableSchema schema, DescribeReadable(site, request.table));
  std::vector<std::string> families;
  families.reserve(schema.families.size());
  for (const auto& [name, attributes] : schema.families) families.push_back(name);
  if (std::ranges::none_of(families, CanSpell)) {
    return Unmappable(request.table,
                      fmt::format("a mapping can spell none of its families ({}); copy its cells "
                                  "to a family with a simpler name",
                                  Join(families, ", ", Shown)));
  }

  Survey survey(families);
  CB_ASSIGN(const Sampled sampled, Sample(site, request.table, request.sample_rows,
                                          [&survey](const hbase::Row& row) { survey.See(row); }));
  MappedTable table = survey.Design();
  table.name = request.name.value_or(sql::TableName{"", Shortened(request.table.name)});
  table.source = request.table;
  table.comments.insert(table.comments.begin(), Basis(request.table, sampled));
  return Proposal{std::move(table), sampled};
}

}  // namespace coldbase::explore
