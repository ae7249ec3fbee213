#include <cstdint>
#include <limits>

#include "hbase/admin.h"
#include "hbase/admin_calls.h"

namespace coldbase::hbase {
namespace {

LiveServer ToLiveServer(const pb::Server& server, std::int32_t web_port) {
  LiveServer live{.rpc = {server.host(), static_cast<std::uint16_t>(server.port())}};
  if (web_port > 0 && web_port <= std::numeric_limits<std::uint16_t>::max()) {
    live.web = Endpoint{server.host(), static_cast<std::uint16_t>(web_port)};
  }
  return live;
}

}  // namespace

Result<std::vector<LiveServer>> Admin::ListServers(Deadline deadline) {
  pb::ClusterStatusRequest request;
  request.add_parts(pb::ClusterStatusRequest::MASTER);
  request.add_parts(pb::ClusterStatusRequest::MASTER_WEB_PORT);
  request.add_parts(pb::ClusterStatusRequest::LIVE_SERVERS);
  CB_ASSIGN(
      const auto reply,
      MasterCalls(cluster_, deadline).Ask<pb::ClusterStatusReply>("GetClusterStatus", request));
  const pb::ClusterStatusReply::ClusterStatus& status = reply.status();
  std::vector<LiveServer> servers{ToLiveServer(status.master(), status.master_web_port())};
  for (const pb::ClusterStatusReply::LiveServer& live : status.live_servers()) {
    servers.push_back(ToLiveServer(live.server(), live.load().web_port()));
  }
  return servers;
}

}  // namespace coldbase::hbase
