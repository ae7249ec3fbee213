#include "hbase/registry.h"

#include <exception>
#include <limits>
#include <string>

#include "base/bytes.h"
#include "hbase/proto/cluster.pb.h"
#include "hbase/zookeeper.h"

namespace coldbase::hbase {
namespace {

Attempt<Endpoint> ToEndpoint(const Endpoint& source, const pb::Server& server) {
  if (server.host().empty() || server.port() > std::numeric_limits<std::uint16_t>::max()) {
    return Faulted(Malformed(source));
  }
  return Endpoint{server.host(), static_cast<std::uint16_t>(server.port())};
}

}  // namespace

Attempt<Endpoint> Registry::Find(Role role, Deadline deadline) {
  std::unique_lock lock(mutex_);
  Entry& entry = entries_.at(static_cast<std::size_t>(role));
  const std::size_t searches = entry.searches;
  if (entry.searching) {
    search_ended_.wait_until(lock, deadline.when(), [&] { return entry.searches != searches; });
    if (entry.server) return *entry.server;
    if (entry.fault) return Faulted(*entry.fault);
    Fault fault = Unreachable(uri_.hosts[searches % uri_.hosts.size()], "no reply in time", false);
    fault.timed_out = deadline.Expired();
    return Faulted(std::move(fault));
  }
  if (entry.server) return *entry.server;

  entry.searching = true;
  lock.unlock();
  // Start each search at a different host, so that one unresponsive or stale host cannot make every
  // search fail.
  Attempt<Endpoint> server = Search(role, searches, deadline);
  lock.lock();
  entry.searching = false;
  ++entry.searches;
  search_ended_.notify_all();
  if (server) {
    entry.server = *server;
    entry.fault.reset();
  } else {
    server.error().maybe_executed = false;
    entry.fault = server.error();
  }
  return server;
}

void Registry::Forget(Role role, const Endpoint& server) {
  const std::lock_guard lock(mutex_);
  Entry& entry = entries_.at(static_cast<std::size_t>(role));
  if (entry.server == server) entry.server.reset();
}

Attempt<Endpoint> Registry::Search(Role role, std::size_t first_host, Deadline deadline) try {
  const std::size_t count = uri_.hosts.size();
  Attempt<Endpoint> server;
  for (std::size_t tried = 0; tried < count; ++tried) {
    const Endpoint& host = uri_.hosts[(first_host + tried) % count];
    const Deadline share =
        deadline.AtMost(deadline.Remaining() / static_cast<std::int64_t>(count - tried));
    server = uri_.bootstrap == Uri::Bootstrap::kZooKeeper ? AskZooKeeper(role, host, share)
                                                          : AskServer(role, host, share);
    if (server) break;
  }
  return server;
} catch (const std::exception&) {
  // Other threads are waiting for this search to end, so it must not throw. The message is short
  // enough to need no allocation.
  return Faulted({{ErrorCode::kInternal, "out of memory"}});
}

Attempt<Endpoint> Registry::AskZooKeeper(Role role, const Endpoint& host, Deadline deadline) const {
  const std::string path =
      uri_.root_node + (role == Role::kMeta ? "/meta-region-server" : "/master");
  const Attempt<std::string> node = ReadZooKeeperNode(host, credentials_, path, deadline);
  if (!node) return Faulted(node.error());
  // The content follows a marker byte and the id of the process that wrote it.
  ByteReader reader(*node);
  if (reader.Fixed(1) != 0xFF) return Faulted(Malformed(host));
  reader.Bytes(reader.Fixed(4));
  CB_ATTEMPT(const auto holder, ParseStored<pb::ServerHolder>(host, reader.rest()));
  return ToEndpoint(host, holder.server());
}

Attempt<Endpoint> Registry::AskServer(Role role, const Endpoint& host, Deadline deadline) {
  if (role == Role::kMaster) {
    CB_ATTEMPT(const auto reply, transport_.Ask<pb::ServerHolder>(
                                     host, {Service::kBootstrap, "GetActiveMaster"}, deadline));
    if (!reply.has_server()) return Faulted(NotReady(host, "there is no active master"));
    return ToEndpoint(host, reply.server());
  }
  CB_ATTEMPT(const auto reply,
             transport_.Ask<pb::MetaLocationsReply>(
                 host, {Service::kBootstrap, "GetMetaRegionLocations"}, deadline));
  for (const auto& location : reply.locations()) {
    if (location.region().replica() == 0 && location.has_server()) {
      return ToEndpoint(host, location.server());
    }
  }
  return Faulted(NotReady(host, "no server holds hbase:meta"));
}

}  // namespace coldbase::hbase
