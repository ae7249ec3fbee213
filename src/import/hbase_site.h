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
inline constexpr const char* kMaxCellProperty = "hbase.client.keyvalue.maxsize";

// Reads the properties of an hbase-site.xml.
Result<Properties> ReadHBaseSite(const std::string& path);
// Returns the URI of the cluster that `properties` describe, including its Kerberos and TLS
// settings.
Result<std::string> UriOf(const Properties& properties);

}  // namespace coldbase::imports
