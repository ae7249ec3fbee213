// The settings that HBase's servers run with. No RPC tells them, but each server's web UI does, on
// its page /conf.
#pragma once

#include <vector>

#include "base/deadline.h"
#include "base/result.h"
#include "hbase/admin.h"
#include "hbase/client.h"

namespace coldbase::hbase {

struct ServerSettings {
  Endpoint server;  // Its RPC address.
  // The settings in the server's configuration files, with variables expanded. HBase uses a
  // built-in default for any other. This is an error if the web UI is off, is unreachable or
  // requires a login.
  Result<Attributes> settings;
};

// Returns the settings of the active master, and then of each live RegionServer. After getting the
// list of servers, it waits a few seconds at most for their pages.
Result<std::vector<ServerSettings>> ReadServerSettings(Client& client, Deadline deadline);

}  // namespace coldbase::hbase
