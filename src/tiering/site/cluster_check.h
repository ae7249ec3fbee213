// What the engine says of its HBase cluster's settings.
#pragma once

#include "base/result.h"
#include "sql_client/connection.h"
#include "tiering/finding.h"

namespace coldbase::tiering {

// `server` is the one with the HBASE tables. The finding is not ok if rows must not be moved there.
Finding ExamineCluster(sql::Connection& server);

// Comes before any step that ends with dropping hot rows, and before none that moves rows back.
Status CheckClusterIsSafe(sql::Connection& server);

}  // namespace coldbase::tiering
