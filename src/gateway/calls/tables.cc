#include "gateway/calls/tables.h"

#include <algorithm>

#include "gateway/calls/arguments.h"
#include "gateway/calls/families.h"

namespace coldbase::gateway {

std::vector<std::string> Tables::Names() {
  std::vector<std::string> names;
  for (const hbase::TableName& table : ListVisible()) names.push_back(table.ToString());
  return names;
}

std::map<std::string, bool> Tables::States() {
  std::map<std::string, bool> states;
  for (const hbase::TableName& table : ListVisible()) {
    const Result<bool> enabled = admin_.IsEnabled(table, ReadDeadline());
    if (!enabled.Is(ErrorCode::kMissing)) states[table.ToString()] = OrRaise(enabled);
  }
  return states;
}

bool Tables::IsEnabled(const std::string& name) {
  return OrRaise(admin_.IsEnabled(Visible(name), ReadDeadline()));
}

std::map<std::string, thrift::ColumnDescriptor> Tables::Families(const std::string& name) {
  const hbase::TableSchema schema = OrRaise(admin_.DescribeTable(Visible(name), ReadDeadline()));
  std::map<std::string, thrift::ColumnDescriptor> families;
  for (const auto& [family, attributes] : schema.families)
    families[family + ":"] = ToDescriptor(family, attributes);
  return families;
}

std::vector<thrift::TRegionInfo> Tables::Regions(const std::string& name) {
  const hbase::TableName table = CheckedTableName(name);
  const Status visible = guard_.CheckRead(table);
  const auto found = visible ? admin_.ListRegions(table, ReadDeadline()) : Fail(visible.error());
  if (found.Is(ErrorCode::kMissing)) return {};
  std::vector<thrift::TRegionInfo> regions;
  for (const hbase::Region& region : OrRaise(found)) {
    thrift::TRegionInfo& info = regions.emplace_back();
    info.startKey = region.start_key;
    info.endKey = region.end_key;
    info.id = static_cast<std::int64_t>(region.id);
    info.name = region.name;
    info.version = 1;
    info.serverName = region.server.host;
    info.port = region.server.port;
  }
  return regions;
}

void Tables::Create(const std::string& name,
                    const std::vector<thrift::ColumnDescriptor>& families) {
  OrRaise(guard_.CheckWritable());
  hbase::TableSchema schema{CheckedTableName(name)};
  const Result<bool> state = admin_.IsEnabled(schema.name, ReadDeadline());
  Status created = Fail(ErrorCode::kAlreadyExists, "table name already in use");
  if (!state) {
    if (!state.Is(ErrorCode::kMissing)) Throw(Raise::kIoError, state.error());
    for (const thrift::ColumnDescriptor& family : families)
      OrRaise(AddFamily(schema, family), Raise::kIllegalArgument);
    created = admin_.CreateTable(schema, {}, ChangeDeadline());
  }
  if (!created.Is(ErrorCode::kAlreadyExists)) return OrRaise(created);
  thrift::AlreadyExists exception;
  exception.message = created.error().message;
  throw std::move(exception);
}

void Tables::Enable(const std::string& name) {
  OrRaise(admin_.EnableTable(Changeable(name), ChangeDeadline()));
}

void Tables::Disable(const std::string& name) {
  OrRaise(admin_.DisableTable(Changeable(name), ChangeDeadline()));
}

void Tables::Delete(const std::string& name) {
  OrRaise(admin_.DeleteTable(Changeable(name), ChangeDeadline()));
}

void Tables::Truncate(const std::string& name, bool keep_regions) {
  const hbase::TableName table = Changeable(name);
  if (IsEnabled(name)) OrRaise(admin_.DisableTable(table, ChangeDeadline()));
  const Status truncated = admin_.TruncateTable(table, keep_regions, ChangeDeadline());
  if (!truncated)
    Throw(Raise::kIoError,
          WithContext("the table may be left disabled", truncated.error()).value());
}

void Tables::Compact(const std::string& table_or_region, bool major) {
  // A region's name starts with its table's name and a comma.
  const std::string name = table_or_region.substr(0, table_or_region.find(','));
  std::vector<hbase::Region> regions =
      OrRaise(admin_.ListRegions(Changeable(name), ReadDeadline()));
  if (name != table_or_region) {
    std::erase_if(regions, [&](const auto& region) { return region.name != table_or_region; });
    if (regions.empty()) Throw(Raise::kIoError, "no region has that name; see getTableRegions");
  }
  for (const hbase::Region& region : regions)
    OrRaise(admin_.CompactRegion(region, ReadDeadline(), major));
}

std::vector<hbase::TableName> Tables::ListVisible() {
  std::vector<hbase::TableName> tables;
  for (hbase::TableName& table : OrRaise(admin_.ListAllTables(ReadDeadline()))) {
    const Status visible = guard_.CheckRead(table);
    if (visible.Is(ErrorCode::kRefused) || visible.Is(ErrorCode::kMissing)) continue;
    OrRaise(visible);
    tables.push_back(std::move(table));
  }
  return tables;
}

hbase::TableName Tables::Visible(std::string_view name) {
  hbase::TableName table = CheckedTableName(name);
  OrRaise(guard_.CheckRead(table));
  return table;
}

hbase::TableName Tables::Changeable(std::string_view name) {
  hbase::TableName table = CheckedTableName(name);
  OrRaise(guard_.CheckSchemaChange(table));
  return table;
}

}  // namespace coldbase::gateway
