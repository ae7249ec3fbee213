// Keeps the only other copy of rows from being dropped while the HBase cluster is known to be
// unsafe.
#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "mariadb/engine.h"
#include "mariadb/server.h"

namespace coldbase::mariadb {

struct ClusterCheck {
  std::string_view verdict;  // "safe", "unknown" or "unsafe".
  bool moves_allowed = true;
  std::string message;  // For the user. If moves are not allowed, it is the error.
};

// hbase_allow_unsafe_cluster, the override.
st_mysql_sys_var* AllowUnsafeClusterVariable();

// Uses the network, unless the cluster's settings were read in the last few seconds.
Result<ClusterCheck> CheckCluster(const Engine& engine);

// Fails unless moves are allowed.
Status CheckClusterForMove(const Engine& engine);

// For a table that is being created. Refuses an ALTER TABLE from another engine, since that ends by
// dropping the original.
Status CheckClusterForAlter(const Engine& engine, THD* thd);

}  // namespace coldbase::mariadb
