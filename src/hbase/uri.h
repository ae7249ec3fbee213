// Where a cluster is.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "hbase/security.h"

namespace coldbase::hbase {

struct Endpoint {
  std::string host;  // A name, or an address without brackets.
  std::uint16_t port = 0;

  std::string ToString() const;
  std::strong_ordering operator<=>(const Endpoint&) const = default;
};

// Reads `host`, `host:port` or `[address]:port`. A `default_port` of 0 makes the port mandatory.
std::optional<Endpoint> ParseEndpoint(std::string_view text, std::uint16_t default_port = 0);

struct Uri {
  enum class Bootstrap : std::uint8_t { kZooKeeper, kRpc };

  Bootstrap bootstrap = Bootstrap::kZooKeeper;
  std::vector<Endpoint> hosts;
  std::string root_node;  // HBase's folder in ZooKeeper, without a final slash.
  Security security;
};

// Reads `hbase+zk://host:2181[,host...]/hbase` or `hbase+rpc://host:16000[,host...]`. The ports and
// the folder shown are the defaults. Either may end in a query, which says how it is secured.
Result<Uri> ParseUri(std::string_view text);

}  // namespace coldbase::hbase
