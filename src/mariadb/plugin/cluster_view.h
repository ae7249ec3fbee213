#pragma once

namespace coldbase::mariadb {

// Fills in the ST_SCHEMA_TABLE of information_schema.HBASE_CLUSTER, where the `coldbase` command
// reads the verdict of mariadb/cluster_check.h before it moves rows.
int InitializeClusterView(void* schema_table);

}  // namespace coldbase::mariadb
