
#include "hbase/admin.h"
#include "hbase/admin_calls.h"
#include "hbase/messages.h"

namespace coldbase::hbase {
namespace {

// Returns the region's encoded name: the digest between the last two dots of its full name.
std::string EncodedName(std::string_view name) {
  name = name.substr(0, name.rfind('.'));
  return std::string(name.substr(name.rfind('.') + 1));
}

// Calls whichever region now holds the first key of `region`. The call must be idempotent.
template <typename Answer, typename Message>
Result<Answer> AskRegion(Cluster& cluster, const Region& region, std::string_view method,
                         Message message, Deadline deadline) {
  Retry retry = cluster.RetryUntil(deadline);
  return retry.Run([&]() -> Attempt<Answer> {
    CB_ATTEMPT(const RegionPtr current,
               cluster.locator.Locate(region.table, region.start_key, Side::kAt, retry.ForCall()));
    Fill(*message.mutable_region(), current->name);
    auto answer = cluster.transport.Ask<Answer>(
        current->server, {Service::kRegionAdmin, method, message.SerializeAsString()},
        retry.ForCall());
    if (!answer) cluster.locator.Report(current, answer.error());
    return answer;
  });
}

}  // namespace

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
  return master.MarkIfInDoubt(moved ? Status() : Fail(moved.error()));
}

Status Admin::FlushRegion(const Region& region, Deadline deadline) {
  pb::RegionRequest message;
  Fill(*message.mutable_region(), region.name);
  const Request request{Service::kRegionAdmin, "FlushRegion", message.SerializeAsString()};
  const auto reply = cluster_.transport.Call(region.server, request, deadline);
  if (!reply) return Fail(reply.error().error);
  return {};
}

Status Admin::CompactRegion(const Region& region, Deadline deadline, bool major) {
  pb::CompactRegionRequest request;
  request.set_major(major);
  CB_TRY(AskRegion<pb::Nothing>(cluster_, region, "CompactRegion", request, deadline));
  return {};
}

Result<bool> Admin::IsCompacting(const Region& region, Deadline deadline) {
  pb::RegionInfoRequest request;
  request.set_with_compaction(true);
  CB_ASSIGN(const auto reply,
            AskRegion<pb::RegionInfoReply>(cluster_, region, "GetRegionInfo", request, deadline));
  return reply.compaction() != 0;
}

}  // namespace coldbase::hbase
