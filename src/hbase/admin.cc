#include "hbase/admin.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "hbase/admin_calls.h"
#include "hbase/messages.h"

namespace coldbase::hbase {
namespace {

Status ChangeTable(Cluster& cluster, std::string_view method, const TableName& table,
                   Deadline deadline) {
  pb::ChangeTableRequest request;
  Fill(*request.mutable_table(), table);
  return MasterCalls(cluster, deadline).Change(method, request);
}

Result<pb::TableSchema> FetchSchema(MasterCalls& master, const TableName& table) {
  pb::TableSchemasRequest request;
  Fill(*request.add_tables(), table);
  CB_ASSIGN(const auto reply, master.Ask<pb::TableSchemasReply>("GetTableDescriptors", request));
  if (reply.schemas().empty()) {
    return Fail(ErrorCode::kMissing,
                fmt::format("{} has no table {}", master.Where(), table.ToString()));
  }
  return reply.schemas(0);
}

pb::ChangeFamilyRequest FamilyChange(const TableName& table, pb::TableSchema::Family family,
                                     const Attributes& attributes) {
  family.clear_attributes();
  FillAttributes(*family.mutable_attributes(), attributes);
  pb::ChangeFamilyRequest request;
  Fill(*request.mutable_table(), table);
  *request.mutable_family() = std::move(family);
  return request;
}

}  // namespace

Status Admin::CreateTable(const TableSchema& schema, const std::vector<std::string>& split_keys,
                          Deadline deadline) {
  pb::CreateTableRequest request;
  pb::TableSchema& message = *request.mutable_schema();
  Fill(*message.mutable_table(), schema.name);
  FillAttributes(*message.mutable_attributes(), schema.attributes);
  for (const auto& [name, attributes] : schema.families) {
    pb::TableSchema::Family& family = *message.add_families();
    family.set_name(name);
    FillAttributes(*family.mutable_attributes(), attributes);
  }
  // The master does not validate split keys, and would create overlapping regions from bad ones.
  const bool ascending =
      std::ranges::adjacent_find(split_keys, std::greater_equal()) == split_keys.end();
  if (!ascending || (!split_keys.empty() && split_keys.front().empty())) {
    return Fail(ErrorCode::kInvalidArgument, "split keys must ascend, and none may be empty");
  }
  for (const std::string& key : split_keys) request.add_split_keys(key);
  return MasterCalls(cluster_, deadline).Change("CreateTable", request);
}

Result<TableSchema> Admin::DescribeTable(const TableName& table, Deadline deadline) {
  MasterCalls master(cluster_, deadline);
  CB_ASSIGN(const pb::TableSchema message, FetchSchema(master, table));
  TableSchema schema{table, ReadAttributes(message.attributes())};
  for (const pb::TableSchema::Family& family : message.families()) {
    schema.families[family.name()] = ReadAttributes(family.attributes());
  }
  return schema;
}

Status Admin::AddFamily(const TableName& table, const std::string& family,
                        const Attributes& attributes, Deadline deadline) {
  CB_ASSIGN(const TableSchema schema, DescribeTable(table, deadline));
  if (schema.families.contains(family)) {
    return Fail(
        ErrorCode::kAlreadyExists,
        fmt::format("the HBase table {} already has the family {}", table.ToString(), family));
  }
  pb::TableSchema::Family added;
  added.set_name(family);
  return MasterCalls(cluster_, deadline)
      .Change("AddColumn", FamilyChange(table, added, attributes));
}

Status Admin::ModifyFamily(const TableName& table, const std::string& family,
                           const Attributes& attributes, Deadline deadline) {
  // Starting from HBase's own description keeps the family's CONFIGURATION, which we do not read.
  MasterCalls reader(cluster_, deadline);
  CB_ASSIGN(const pb::TableSchema schema, FetchSchema(reader, table));
  const auto found = std::ranges::find(schema.families(), family, &pb::TableSchema::Family::name);
  if (found == schema.families().end()) {
    return Fail(ErrorCode::kMissing,
                fmt::format("the HBase table {} has no family {}", table.ToString(), family));
  }
  return MasterCalls(cluster_, deadline)
      .Change("ModifyColumn", FamilyChange(table, *found, attributes));
}

Result<bool> Admin::IsEnabled(const TableName& table, Deadline deadline) {
  pb::TableStateRequest request;
  Fill(*request.mutable_table(), table);
  MasterCalls master(cluster_, deadline);
  CB_ASSIGN(const auto reply, master.Ask<pb::TableStateReply>("GetTableState", request));
  const auto phase = reply.state().phase();
  return phase == pb::TableStateReply::ENABLED || phase == pb::TableStateReply::ENABLING;
}

Status Admin::DisableTable(const TableName& table, Deadline deadline) {
  return ChangeTable(cluster_, "DisableTable", table, deadline);
}

Status Admin::EnableTable(const TableName& table, Deadline deadline) {
  return ChangeTable(cluster_, "EnableTable", table, deadline);
}

Status Admin::DeleteTable(const TableName& table, Deadline deadline) {
  cluster_.locator.Forget(table);
  return ChangeTable(cluster_, "DeleteTable", table, deadline);
}

Status Admin::TruncateTable(const TableName& table, bool keep_regions, Deadline deadline) {
  cluster_.locator.Forget(table);
  pb::TruncateTableRequest request;
  Fill(*request.mutable_table(), table);
  request.set_keep_regions(keep_regions);
  return MasterCalls(cluster_, deadline).Change("truncateTable", request);
}

}  // namespace coldbase::hbase
