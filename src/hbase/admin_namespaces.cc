#include <algorithm>

#include "hbase/admin.h"
#include "hbase/admin_calls.h"

namespace coldbase::hbase {
namespace {

pb::ChangeNamespaceRequest NamespaceChange(const NamespaceSchema& schema) {
  pb::ChangeNamespaceRequest request;
  request.mutable_space()->set_name(schema.name);
  FillAttributes(*request.mutable_space()->mutable_properties(), schema.properties);
  return request;
}

std::vector<TableName> TableNamesIn(const pb::TableNamesReply& reply) {
  std::vector<TableName> tables;
  for (const pb::Table& table : reply.tables()) tables.push_back({table.space(), table.name()});
  return tables;
}

}  // namespace

Result<std::vector<std::string>> Admin::ListNamespaces(Deadline deadline) {
  MasterCalls master(cluster_, deadline);
  CB_ASSIGN(const auto reply,
            master.Ask<pb::NamespacesReply>("ListNamespaceDescriptors", pb::Nothing()));
  std::vector<std::string> names;
  for (const pb::Namespace& space : reply.spaces()) names.push_back(space.name());
  std::ranges::sort(names);
  return names;
}

Result<NamespaceSchema> Admin::DescribeNamespace(const std::string& name, Deadline deadline) {
  pb::Namespace request;
  request.set_name(name);
  MasterCalls master(cluster_, deadline);
  CB_ASSIGN(const auto reply, master.Ask<pb::NamespaceReply>("GetNamespaceDescriptor", request));
  return NamespaceSchema{name, ReadAttributes(reply.space().properties())};
}

Status Admin::CreateNamespace(const NamespaceSchema& schema, Deadline deadline) {
  return MasterCalls(cluster_, deadline).Change("CreateNamespace", NamespaceChange(schema));
}

Status Admin::ModifyNamespace(const NamespaceSchema& schema, Deadline deadline) {
  return MasterCalls(cluster_, deadline).Change("ModifyNamespace", NamespaceChange(schema));
}

Status Admin::DeleteNamespace(const std::string& name, Deadline deadline) {
  pb::DeleteNamespaceRequest request;
  request.set_name(name);
  return MasterCalls(cluster_, deadline).Change("DeleteNamespace", request);
}

Result<std::vector<TableName>> Admin::ListTables(const std::string& space, Deadline deadline) {
  pb::Namespace request;
  request.set_name(space);
  MasterCalls master(cluster_, deadline);
  CB_ASSIGN(const auto reply,
            master.Ask<pb::TableNamesReply>("ListTableNamesByNamespace", request));
  std::vector<TableName> tables = TableNamesIn(reply);
  std::ranges::sort(tables);
  return tables;
}

Result<std::vector<TableName>> Admin::ListAllTables(Deadline deadline) {
  MasterCalls master(cluster_, deadline);
  CB_ASSIGN(const auto reply, master.Ask<pb::TableNamesReply>("GetTableNames", pb::Nothing()));
  return TableNamesIn(reply);
}

}  // namespace coldbase::hbase
