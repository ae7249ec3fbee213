// Asks the engine whether the settings of its HBase cluster make it safe to keep rows there.
#pragma once

#include "base/result.h"
#include "sql_client/connection.h"
#include "tiering/finding.h"

namespace coldbase::tiering {

// `server` is the server that has the HBASE tables. The finding is not ok if the engine says that
// rows must not be moved to its cluster.
Finding ExamineCluster(sql::Connection& server);

// Fails in the same case. Call it before any move that ends by deleting hot rows. A restore does
// not call it, so that rows can always be taken out of an unsafe cluster.
Status CheckClusterIsSafe(sql::Connection& server);

}  // namespace coldbase::tiering
