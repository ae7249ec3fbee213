#pragma once

#include <string>

#include "base/deadline.h"
#include "hbase/credentials.h"
#include "hbase/fault.h"
#include "hbase/uri.h"

namespace coldbase::hbase {

// Reads one node from one ZooKeeper server, in a session of its own. Nodes are read only at the
// start and after a failure, which is too seldom to be worth a session that must be kept alive.
//
// This implements the four ZooKeeper messages that it needs, because Debian builds ZooKeeper's
// client library with neither Kerberos nor TLS.
Attempt<std::string> ReadZooKeeperNode(const Endpoint& server, Credentials& credentials,
                                       const std::string& path, Deadline deadline);

}  // namespace coldbase::hbase
