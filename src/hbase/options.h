#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>

#include "hbase/uri.h"

namespace coldbase::hbase {

struct Options {
  // The user name that is sent to HBase. If empty, the user that runs this process. With Kerberos,
  // HBase uses the principal instead.
  std::string user;
  // How long to wait for a reply before retrying the call on another connection. The timeout
  // doubles after each expiry, so that a slow call can eventually finish.
  std::chrono::milliseconds rpc_timeout = std::chrono::seconds(10);
  std::size_t connections_per_server = 4;
  // A Get of more than this is kRefused, and so is a scan that meets a larger row.
  std::size_t max_read_bytes = SIZE_MAX;
  // If set, gives the address to dial for one that the cluster advertises, as through a tunnel.
  // Runs on the network thread.
  std::function<Endpoint(const Endpoint&)> route;
};

}  // namespace coldbase::hbase
