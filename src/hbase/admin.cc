#include "hbase/admin.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

#include "base/random.h"
#include "hbase/cluster.h"
#include "hbase/messages.h"
#include "hbase/proto/admin.pb.h"

namespace coldbase::hbase {
namespace {

using AttributeList = google::protobuf::RepeatedPtrField<pb::Attribute>;

void FillAttributes(AttributeList& list, const Attributes& attributes) {
  for (const auto& [name, value] : attributes) {
    pb::Attribute& attribute = *list.Add();
    attribute.set_name(name);
    attribute.set_value(value);
  }
}

Attributes ReadAttributes(const AttributeList& list) {
  Attributes attributes;
  for (const pb::Attribute& attribute : list) attributes[attribute.name()] = attribute.value();
  return attributes;
}

// The calls of one operation to whichever server is the master.
class MasterCalls {
 public:
  MasterCalls(Cluster& cluster, Deadline deadline) : cluster_(cluster), deadline_(deadline) {}

  template <typename Answer>
  Result<Answer> Ask(std::string_view method, const google::protobuf::MessageLite& message) {
    const Request request{Service::kMaster, method, message.SerializeAsString()};
    Retry retry = cluster_.RetryUntil(deadline_);
    return retry.Run([&]() -> Attempt<Answer> {
      CB_ATTEMPT(master_, cluster_.registry.Find(Registry::Role::kMaster, retry.ForCall()));
      auto answer = cluster_.transport.Ask<Answer>(master_, request, retry.ForCall());
      maybe_executed_ |= answer || answer.error().maybe_executed;
      if (!answer && answer.error().remedy != Remedy::kGiveUp) {
        cluster_.registry.Forget(Registry::Role::kMaster, master_);
      }
      return answer;
    });
  }

  // Starts a procedure and waits for its end. The nonce makes a repeated request join the first.
  template <typename Message>
  Status Change(std::string_view method, Message message) {
    message.set_nonce_group(RandomId());
    message.set_nonce(RandomId());
    const auto procedure = Ask<pb::Procedure>(method, message);
    return Conclude(procedure ? Await(*procedure) : Fail(procedure.error()));
  }

  // For a change: kUnreachable promises that nothing was changed.
  Status Conclude(Status status) const {
    if (status.Is(ErrorCode::kUnreachable) && maybe_executed_) {
      status.error().code = ErrorCode::kUnknownOutcome;
    }
    return status;
  }

  std::string Where() const { return "HBase at " + master_.ToString(); }

 private:
  Status Await(const pb::Procedure& procedure) {
    if (!procedure.has_id()) return Fail(Malformed(master_).error);
    constexpr std::chrono::milliseconds kInterval(20);
    while (deadline_.Remaining() > kInterval) {
      std::this_thread::sleep_for(kInterval);
      CB_ASSIGN(const auto reply, Ask<pb::ProcedureReply>("getProcedureResult", procedure));
      if (reply.state() == pb::ProcedureReply::RUNNING) continue;
      if (reply.state() == pb::ProcedureReply::NOT_FOUND) {
        return Fail(ErrorCode::kUnknownOutcome, Where() + " has forgotten how a change ended");
      }
      if (!reply.has_failure()) return {};
      const pb::ProcedureReply::Exception& exception = reply.failure().exception();
      return Fail(
          FromException(master_, exception.java_class(), exception.text(), /*do_not_retry=*/true)
              .error);
    }
    return Fail(ErrorCode::kUnknownOutcome, Where() + " has not finished a change in time");
  }

  Cluster& cluster_;
  const Deadline deadline_;
  Endpoint master_;
  bool maybe_executed_ = false;
};

Status ChangeTable(Cluster& cluster, std::string_view method, const TableName& table,
                   Deadline deadline) {
  pb::ChangeTableRequest request;
  Fill(*request.mutable_table(), table);
  return MasterCalls(cluster, deadline).Change(method, request);
}

// A region's name ends with a digest of the rest, between dots.
std::string EncodedName(std::string_view name) {
  name = name.substr(0, name.rfind('.'));
  return std::string(name.substr(name.rfind('.') + 1));
}

}  // namespace

Status Admin::CreateNamespace(const std::string& name, Deadline deadline) {
  pb::CreateNamespaceRequest request;
  request.mutable_space()->set_name(name);
  return MasterCalls(cluster_, deadline).Change("CreateNamespace", request);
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
  std::vector<TableName> tables;
  for (const pb::Table& table : reply.tables()) tables.push_back({table.space(), table.name()});
  std::ranges::sort(tables);
  return tables;
}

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
  // The master takes the keys on trust, and would make regions that overlap.
  const bool ascending =
      std::ranges::adjacent_find(split_keys, std::greater_equal()) == split_keys.end();
  if (!ascending || (!split_keys.empty() && split_keys.front().empty())) {
    return Fail(ErrorCode::kInvalidArgument, "split keys must ascend, and none may be empty");
  }
  for (const std::string& key : split_keys) request.add_split_keys(key);
  return MasterCalls(cluster_, deadline).Change("CreateTable", request);
}

Result<TableSchema> Admin::DescribeTable(const TableName& table, Deadline deadline) {
  pb::TableSchemasRequest request;
  Fill(*request.add_tables(), table);
  MasterCalls master(cluster_, deadline);
  CB_ASSIGN(const auto reply, master.Ask<pb::TableSchemasReply>("GetTableDescriptors", request));
  if (reply.schemas().empty()) {
    return Fail(ErrorCode::kMissing,
                fmt::format("{} has no table {}", master.Where(), table.ToString()));
  }
  TableSchema schema{table, ReadAttributes(reply.schemas(0).attributes())};
  for (const pb::TableSchema::Family& family : reply.schemas(0).families()) {
    schema.families[family.name()] = ReadAttributes(family.attributes());
  }
  return schema;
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

Result<std::vector<Region>> Admin::ListRegions(const TableName& table, Deadline deadline) {
  Retry retry = cluster_.RetryUntil(deadline);
  return retry.Run([&]() -> Attempt<std::vector<Region>> {
    cluster_.locator.Forget(table);
    std::vector<Region> regions;
    std::string key;
    do {
      CB_ATTEMPT(const RegionPtr region,
                 cluster_.locator.Locate(table, key, Side::kAt, retry.ForCall()));
      if (region->start_key != key) return Faulted(NotReady(region->server, "regions are merging"));
      key = region->end_key;
      regions.push_back(*region);
    } while (!key.empty());
    return regions;
  });
}

Status Admin::SplitRegion(const Region& region, std::string_view row, Deadline deadline) {
  pb::SplitRegionRequest request;
  pb::RegionInfo& info = *request.mutable_region();
  info.set_id(region.id);
  Fill(*info.mutable_table(), region.table);
  info.set_start_key(region.start_key);
  info.set_end_key(region.end_key);
  request.set_row(std::string(row));
  return MasterCalls(cluster_, deadline).Change("SplitRegion", request);
}

Status Admin::MoveRegion(const Region& region, Deadline deadline) {
  pb::RegionRequest request;
  request.mutable_region()->set_form(pb::RegionName::ENCODED);
  request.mutable_region()->set_name(EncodedName(region.name));
  MasterCalls master(cluster_, deadline);
  const auto moved = master.Ask<pb::Nothing>("MoveRegion", request);
  return master.Conclude(moved ? Status() : Fail(moved.error()));
}

Status Admin::FlushRegion(const Region& region, Deadline deadline) {
  pb::RegionRequest message;
  Fill(*message.mutable_region(), region.name);
  const Request request{Service::kRegionAdmin, "FlushRegion", message.SerializeAsString()};
  const auto reply = cluster_.transport.Call(region.server, request, deadline);
  if (!reply) return Fail(reply.error().error);
  return {};
}

}  // namespace coldbase::hbase
