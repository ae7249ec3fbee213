#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>

#include "hbase/uri.h"

namespace coldbase::hbase {

struct Options {
  // Who HBase is told is calling. Empty for the user that runs this process. With Kerberos it is
  // the principal, whatever this says.
  std::string user;
  // How long a server may stay silent before the call is tried anew, on another connection. It
  // doubles with each silence, so that a slow call ends too.
  std::chrono::milliseconds patience = std::chrono::seconds(10);
  std::size_t connections_per_server = 4;
  // A Get of more than this is kRefused, and so is a scan that meets a larger row.
  std::size_t max_read_bytes = SIZE_MAX;
  // If set, gives the address to dial for one that the cluster advertises, as through a tunnel.
  // Runs on the network thread.
  std::function<Endpoint(const Endpoint&)> route;
};

}  // namespace coldbase::hbase
