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
  // Those that its files name, with variables expanded; for any other, HBase has a built-in
  // default. An error if the web UI is off, is out of reach or wants a login.
  Result<Attributes> settings;
};

// For the active master, and then each live RegionServer. Asks the master, and then waits a few
// seconds at most for the pages.
Result<std::vector<ServerSettings>> ReadServerSettings(Client& client, Deadline deadline);

}  // namespace coldbase::hbase
