#include "cli/hbase_commands.h"

#include <iostream>

#include "cli/hbase_output.h"
#include "gateway/net/server.h"

namespace coldbase::cli {
namespace {

Result<std::string> OutputOf(const hbase::TimedClient& cluster, const Flags& flags) {
  const admin::NamespaceChange& change = flags.hbase.space;
  switch (flags.command) {
    case Command::kListNamespaces: {
      CB_ASSIGN(const auto names, cluster.client.admin().ListNamespaces(cluster.NewDeadline()));
      return ShowNamespaces(names, flags.json);
    }
    case Command::kDescribeNamespace: {
      CB_ASSIGN(const auto space, admin::DescribeNamespace(cluster, change.name));
      return ShowNamespace(space, flags.json);
    }
    case Command::kChangeNamespace: {
      CB_ASSIGN(const auto steps, admin::ChangeNamespace(cluster, change, flags.servers.execute));
      return ShowNamespaceSteps(change.name, steps, flags.servers.execute, flags.json);
    }
    default: {
      CB_ASSIGN(const auto proposal, ProposeMapping(cluster, flags.hbase.map));
      return ShowProposal(proposal, flags.json);
    }
  }
}

Status RunGateway(const Flags& flags) {
  gateway::Options options = flags.hbase.gateway;
  options.timeout = flags.hbase.timeout;
  return Serve(flags.hbase.uri, options, [&](const std::string& place) {
    std::cout << ShowListening(place, flags.json) << std::flush;
  });
}

}  // namespace

Status RunOnHBase(const Flags& flags) {
  if (flags.command == Command::kGateway) return RunGateway(flags);
  CB_ASSIGN(const auto client, hbase::Client::Create(flags.hbase.uri));
  CB_ASSIGN(const std::string output, OutputOf({*client, flags.hbase.timeout}, flags));
  std::cout << output;
  return {};
}

}  // namespace coldbase::cli
