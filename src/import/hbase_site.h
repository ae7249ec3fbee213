// HBase's own configuration, as far as a client needs it.
#pragma once

#include <map>
#include <string>

#include "base/result.h"

namespace coldbase::imports {

using Properties = std::map<std::string, std::string>;

inline constexpr const char* kQuorumProperty = "hbase.zookeeper.quorum";
inline constexpr const char* kPortProperty = "hbase.zookeeper.property.clientPort";
inline constexpr const char* kRootNodeProperty = "zookeeper.znode.parent";
inline constexpr const char* kZooKeeperPrincipalProperty = "zookeeper.server.principal";
inline constexpr const char* kLargestCellProperty = "hbase.client.keyvalue.maxsize";

// Of an hbase-site.xml.
Result<Properties> ReadHBaseSite(const std::string& path);
// The cluster that they name, with the Kerberos and TLS that they ask for.
Result<std::string> UriOf(const Properties& properties);

}  // namespace coldbase::imports
