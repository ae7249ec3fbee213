// DDL on a replica that shares its primary's store. The store is ahead of the replica, so its
// tables must not stand in the way of older ones of other engines.
#pragma once

#include <string>

#include "mariadb/server.h"

namespace coldbase::mariadb {

// For each replicated statement, before it runs. It locks the names that DDL is about until the
// statement ends, and forgets the HBASE tables that were discovered under them, so that the server
// has to ask SeemsToExist. Raises an error if skipping the statement would lose rows.
void PrepareReplicatedDdl(THD* thd);

// What to tell a replication thread of a name that the store knows. The server skips a statement,
// or a pair of a RENAME, whose table exists in this engine.
bool SeemsToExist(THD* thd, const std::string& base);

}  // namespace coldbase::mariadb
